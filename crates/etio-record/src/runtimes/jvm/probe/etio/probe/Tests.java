package etio.probe;

import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;

/** The tests that run in this JVM, whatever runs them. */
final class Tests {
    private static final StackTraceElement[] NO_STACK = {};

    static Settings settings;
    static Report report;
    /** The running test that began last, or else the stretch that the last one left. */
    static volatile Test newest;
    /** By the runner's own object for each, the oldest first. */
    private static final Map<Object, Test> RUNNING = new LinkedHashMap<>();
    /** For each thread that runs tests, the class whose first test has not begun yet. */
    private static final ThreadLocal<String> OPENING = new ThreadLocal<>();
    private static int count;

    private Tests() {}

    static void open(Settings settings, Report report) {
        Tests.settings = settings;
        Tests.report = report;
        newest = new Test(null, 0);
        Probe.serve(newest);
        Ending.watch();
    }

    /** A thread of a pool outlives the test that started it, and then serves the newest one. */
    static Test servedBy(Test own) {
        return own == null || own.isOver || own.id == null && own.thread != Thread.currentThread()
                ? newest
                : own;
    }

    /** A test may run tests of its own, and one runner may run inside another. */
    static boolean isWithinTest() {
        Test own = Probe.testOfThread();
        return own != null && own.id != null && !own.isOver;
    }

    /** What runs from here to the class's first test is a fixture of all its tests. */
    static synchronized void beginClass(String name) {
        if (!isWithinTest() && !(name + "$").startsWith(OPENING.get() + "$")) {
            OPENING.set(name);
            endStretch();
            beginStretch();
        }
    }

    static synchronized void begin(Object key, String id) {
        if (isWithinTest()) {
            return;
        }
        Test test = new Test(id, ++count);
        List<Cursor> before = endStretch();
        if (OPENING.get() == null) {
            // The runner has just made the test's instance.
            test.adopt(before);
        } else {
            report.shared("prepared", OPENING.get(), before);
            OPENING.remove();
        }
        RUNNING.put(key, test);
        report.began(test);
        newest = test;
        Probe.serve(test);
        Steps.begin(test);
    }

    static synchronized void fail(Object key, String id, Throwable failure, boolean isSkipped) {
        Test test = RUNNING.get(key);
        if (test != null && (test.failure == null || test.isSkipped)) {
            test.failure = failure;
            test.isSkipped = isSkipped;
        } else if (test == null && !isWithinTest()) {
            // A class that fails around its tests counts as a test.
            OPENING.remove();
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
        test.isOver = true;
        Probe.release(test);
        beginStretch();
        if (test.failure == null || test.isSkipped) {
            report.ended(test, test.isSkipped ? "skipped" : "passed", null, NO_STACK);
        } else {
            report.ended(test, "failed", test.failure, stackOf(test.failure));
        }
        if (!Agent.NEW_JARS.isEmpty()) {
            List<String> jars = new ArrayList<>(Agent.NEW_JARS);
            Agent.NEW_JARS.removeAll(jars);
            report.surroundings(jars);
        }
    }

    /** Whether this is a test of the user's, and changes may be tried on it before it ends. */
    static synchronized boolean mayHaveTrials(Object key) {
        return settings.hasTrials && RUNNING.get(key) != null && RUNNING.get(key).thread == Thread.currentThread();
    }

    /** That of the root cause, which goes deepest into the code under test. */
    private static StackTraceElement[] stackOf(Throwable failure) {
        for (int depth = 0; depth < 10 && failure.getCause() != null; depth++) {
            failure = failure.getCause();
        }
        return failure.getStackTrace();
    }

    private static void beginStretch() {
        Test stretch = new Test(null, 0);
        newest = stretch;
        for (Test test : RUNNING.values()) {
            newest = test;
        }
        Probe.serve(stretch);
    }

    private static List<Cursor> endStretch() {
        Test stretch = Probe.testOfThread();
        if (stretch == null || stretch.id != null || stretch.thread != Thread.currentThread()) {
            return new ArrayList<>();
        }
        stretch.isOver = true;
        Probe.release(stretch);
        return stretch.cursors();
    }

    /** The JVM is ending. If it is for a time-out, only the oldest test is to blame. */
    static synchronized void abandon(boolean isTimeout) {
        for (Test test : RUNNING.values()) {
            Steps.end(test);
            report.ended(test, isTimeout ? "timed-out" : "crashed", null, test.thread.getStackTrace());
            if (isTimeout) {
                return;
            }
        }
        if (count == 0) {
            String token = System.getenv("ETIO_TEST");
            report.shared("helped", token == null ? "" : token, newest.cursors());
        }
    }
}
