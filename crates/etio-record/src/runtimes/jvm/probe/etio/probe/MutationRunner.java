package etio.probe;

import java.io.IOException;
import java.lang.instrument.Instrumentation;
import java.lang.instrument.UnmodifiableClassException;
import java.util.HashMap;
import java.util.Map;
import java.util.concurrent.Callable;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.FutureTask;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.TimeoutException;

/** Runs a test that has just ended again, once for each mutation that etio supplies. */
public final class MutationRunner {
    private static final long BUDGET_NANOS = 20_000_000_000L;
    private static final long TIMEOUT_MARGIN_NANOS = 300_000_000L;
    private static final int TIMEOUT_FACTOR = 5;
    /** Mutated code that runs more often than this is assumed to be in an endless loop. */
    private static final int MAX_CHECKS = 2_000_000;
    private static final String HANG_OR_CRASH = "{\"text\":\"it hangs or crashes\",\"line\":0}";
    private static final String BASELINE =
            "{\"file\":\"\",\"line\":0,\"change\":0,\"description\":\"\"}";

    private static Instrumentation instrumentation;
    private static InstrumentationClient client;
    private static volatile int checks;
    /**
     * Set if a mutant could not be stopped or left static state changed. Later results would be
     * unreliable.
     */
    private static boolean isStateCorrupted;
    /** True while mutants run. The runners' events are then ignored. */
    static volatile boolean isRunning;
    /** The class that is mutated, and the bytes that the agent gives the JVM for it. */
    static volatile Class<?> mutatedClass;
    static volatile byte[] mutatedBytes;

    private final String id;
    /** Runs the test, and returns its failure or null. */
    private final Callable<Throwable> test;
    private long timeoutNanos = BUDGET_NANOS;

    private MutationRunner(String id, Callable<Throwable> test) {
        this.id = id;
        this.test = test;
    }

    static void open(Instrumentation instrumentation, InstrumentationClient client) {
        MutationRunner.instrumentation = instrumentation;
        MutationRunner.client = client;
    }

    /** Mutated code calls this, so that an endless loop can be stopped. */
    public static void check() {
        if (++checks > MAX_CHECKS) {
            throw new Error("etio stopped this mutant, which seems to loop forever");
        }
    }

    static synchronized void run(String id, Callable<Throwable> test) {
        try {
            byte[] mutations = isStateCorrupted ? null : client.rewrite(".offers", id, new byte[0]);
            if (mutations != null) {
                isRunning = true;
                new MutationRunner(id, test).runAll(new String(mutations, "UTF-8").split("\n"));
            }
        } catch (IOException | InterruptedException error) {
            isStateCorrupted = true;
        } finally {
            isRunning = false;
        }
    }

    private void runAll(String[] mutations) throws IOException, InterruptedException {
        long began = System.nanoTime();
        String baseline = runOnce();
        timeoutNanos = (System.nanoTime() - began) * TIMEOUT_FACTOR + TIMEOUT_MARGIN_NANOS;
        Tests.report.mutantResult(id, BASELINE, baseline);
        Map<String, Class<?>> loaded = new HashMap<>();
        for (Class<?> type : instrumentation.getAllLoadedClasses()) {
            loaded.put(type.getName().replace('.', '/'), type);
        }
        for (String mutation : mutations) {
            String[] fields = mutation.split("\t", 3);
            if (isStateCorrupted || System.nanoTime() - began > BUDGET_NANOS) {
                break;
            }
            byte[] bytes = client.rewrite(".altered", fields[0], new byte[0]);
            Class<?> type = bytes == null ? null : loaded.get(fields[1]);
            if (type == null || !retransform(type, bytes)) {
                continue;
            }
            String signature = runOnce();
            retransform(null, null);
            if (!isStateCorrupted && !signature.equals(baseline)) {
                // The unmutated test must still behave as before, or the mutant has changed static
                // state.
                isStateCorrupted = !lineOf(runOnce()).equals(lineOf(baseline));
            }
            if (!isStateCorrupted) {
                Tests.report.mutantResult(id, fields[2], signature);
            }
        }
    }

    /**
     * The line in a signature. Only the line must repeat, because a message may contain an address
     * or a time.
     */
    private static String lineOf(String signature) {
        return signature.substring(signature.lastIndexOf(':') + 1);
    }

    /**
     * Applies a mutation, or with null reverts the last one. Returns false if the JVM rejects the
     * class.
     */
    private static boolean retransform(Class<?> type, byte[] bytes) {
        Class<?> target = type == null ? mutatedClass : type;
        mutatedClass = type;
        mutatedBytes = bytes;
        try {
            instrumentation.retransformClasses(target);
            return true;
        } catch (UnmodifiableClassException | LinkageError | InternalError
                | RuntimeException error) {
            mutatedClass = null;
            return false;
        }
    }

    /** Runs the test once, and returns its failure signature as JSON. */
    private String runOnce() throws InterruptedException {
        FutureTask<Throwable> task = new FutureTask<>(test);
        Thread thread = new Thread(task, "etio mutant");
        thread.setDaemon(true);
        checks = 0;
        thread.start();
        try {
            Throwable failure = task.get(timeoutNanos, TimeUnit.NANOSECONDS);
            String testClass = id.split("[#$]")[0];
            return checks > MAX_CHECKS ? HANG_OR_CRASH : Report.signature(failure, testClass);
        } catch (ExecutionException | TimeoutException error) {
            checks = MAX_CHECKS;
            thread.interrupt();
            thread.join(1000);
            isStateCorrupted = thread.isAlive();
            return HANG_OR_CRASH;
        }
    }
}
