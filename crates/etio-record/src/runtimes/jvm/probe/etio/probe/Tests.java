package etio.probe;

import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;

/** Tracks the tests of this JVM and reports them, independently of the test runner. */
final class Tests {
    private static final StackTraceElement[] NO_STACK = {};

    static Settings settings;
    static Report report;
    /** The running test that began last, or the current gap if no test is running. */
    static volatile Test newest;
    /** The running tests, oldest first, keyed by the runner's own object for each. */
    private static final Map<Object, Test> RUNNING = new LinkedHashMap<>();
    /** For each thread that runs tests, the class that is being set up before its first test. */
    private static final ThreadLocal<String> CLASS_IN_SETUP = new ThreadLocal<>();
    private static int count;

    private Tests() {}

    static void open(Settings settings, Report report) {
        Tests.settings = settings;
        Tests.report = report;
        newest = new Test(null, 0);
        Probe.assignThreadTo(newest);
        ShutdownHandler.install();
    }

    /**
     * The test that a thread works for. A pooled thread outlives the test that started it, and then
     * works for the newest test.
     */
    static Test effectiveTest(Test test) {
        return test == null || test.hasEnded
                        || test.id == null && test.thread != Thread.currentThread()
                ? newest
                : test;
    }

    /**
     * Whether this thread is inside a test. Any test that begins then is nested, and is not
     * reported.
     */
    static boolean isWithinTest() {
        Test test = Probe.testOfThread();
        return test != null && test.id != null && !test.hasEnded;
    }

    /** Begins a test class. All code from here to its first test is setup for all its tests. */
    static synchronized void beginClass(String name) {
        if (!isWithinTest() && !(name + "$").startsWith(CLASS_IN_SETUP.get() + "$")) {
            CLASS_IN_SETUP.set(name);
            endGap();
            beginGap();
        }
    }

    static synchronized void begin(Object key, String id) {
        if (isWithinTest()) {
            return;
        }
        Test test = new Test(id, ++count);
        List<ThreadRecorder> before = endGap();
        if (CLASS_IN_SETUP.get() == null) {
            // The gap holds the construction of this test's instance.
            test.adopt(before);
        } else {
            report.shared("prepared", CLASS_IN_SETUP.get(), before);
            CLASS_IN_SETUP.remove();
        }
        RUNNING.put(key, test);
        report.began(test);
        newest = test;
        Probe.assignThreadTo(test);
        Steps.begin(test);
    }

    static synchronized void fail(Object key, String id, Throwable failure, boolean isSkipped) {
        Test test = RUNNING.get(key);
        if (test != null && (test.failure == null || test.isSkipped)) {
            test.failure = failure;
            test.isSkipped = isSkipped;
        } else if (test == null && !isWithinTest()) {
            // A failure in a class's setup or teardown is reported as a test of its own.
            CLASS_IN_SETUP.remove();
            begin(key, id);
            fail(key, id, failure, isSkipped);
            end(key);
        }
    }

    static synchronized void end(Object key) {
        Test test = RUNNING.remove(key);
        if (test == null) {
            return;
        }
        Steps.end(test);
        test.hasEnded = true;
        Probe.release(test);
        beginGap();
        if (test.failure == null || test.isSkipped) {
            report.ended(test, test.isSkipped ? "skipped" : "passed", null, NO_STACK);
        } else {
            report.ended(test, "failed", test.failure, stackOf(test.failure));
        }
        if (!Agent.NEW_JARS.isEmpty()) {
            List<String> jars = new ArrayList<>(Agent.NEW_JARS);
            Agent.NEW_JARS.removeAll(jars);
            report.environment(jars);
        }
    }

    /** Whether mutants were requested, and this is a reported test that runs on this thread. */
    static synchronized boolean mayRunMutants(Object key) {
        return settings.hasMutations && RUNNING.get(key) != null
                && RUNNING.get(key).thread == Thread.currentThread();
    }

    /** The stack of the root cause, which goes deepest into the code under test. */
    private static StackTraceElement[] stackOf(Throwable failure) {
        for (int depth = 0; depth < 10 && failure.getCause() != null; depth++) {
            failure = failure.getCause();
        }
        return failure.getStackTrace();
    }

    private static void beginGap() {
        Test gap = new Test(null, 0);
        newest = gap;
        for (Test test : RUNNING.values()) {
            newest = test;
        }
        Probe.assignThreadTo(gap);
    }

    private static List<ThreadRecorder> endGap() {
        Test gap = Probe.testOfThread();
        if (gap == null || gap.id != null || gap.thread != Thread.currentThread()) {
            return new ArrayList<>();
        }
        gap.hasEnded = true;
        Probe.release(gap);
        return gap.takeRecorders();
    }

    /** Reports the running tests as the JVM exits. On a timeout, only the oldest one has failed. */
    static synchronized void reportUnfinished(boolean isTimeout) {
        for (Test test : RUNNING.values()) {
            Steps.end(test);
            report.ended(
                    test, isTimeout ? "timed-out" : "crashed", null, test.thread.getStackTrace());
            if (isTimeout) {
                return;
            }
        }
        if (count == 0) {
            String token = System.getenv("ETIO_TEST");
            report.shared("child_coverage", token == null ? "" : token, newest.takeRecorders());
        }
    }
}
