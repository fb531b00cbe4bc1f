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

/** Runs a test that has just ended again, once for each small change to a class. */
public final class Trials {
    private static final long NANOS_FOR_A_TEST = 20_000_000_000L;
    private static final long PATIENCE_NANOS = 300_000_000L;
    private static final int SLOWDOWN = 5;
    /** A change that runs more often than this is in a loop that it made endless. */
    private static final int MAX_STEPS = 2_000_000;
    private static final String BROKEN = "{\"text\":\"it hangs or crashes\",\"line\":0}";
    private static final String UNCHANGED = "{\"file\":\"\",\"line\":0,\"change\":0,\"description\":\"\"}";

    private static Instrumentation instrumentation;
    private static Desk desk;
    private static volatile int steps;
    /** A trial would not end, or left static state changed. Later ones would prove nothing. */
    private static boolean isSpoilt;
    /** While it is, what the runners tell is of the trial. */
    static volatile boolean isRunning;
    /** The class under trial, and what the agent gives the JVM for it. */
    static volatile Class<?> changed;
    static volatile byte[] changedBytes;

    private final String id;
    /** Runs the test, and gives its failure or null. */
    private final Callable<Throwable> test;
    private long limit = NANOS_FOR_A_TEST;

    private Trials(String id, Callable<Throwable> test) {
        this.id = id;
        this.test = test;
    }

    static void open(Instrumentation instrumentation, Desk desk) {
        Trials.instrumentation = instrumentation;
        Trials.desk = desk;
    }

    /** Changed code calls this. */
    public static void check() {
        if (++steps > MAX_STEPS) {
            throw new Error("etio ended this trial");
        }
    }

    static synchronized void run(String id, Callable<Throwable> test) {
        try {
            byte[] offers = isSpoilt ? null : desk.rewrite(".offers", id, new byte[0]);
            if (offers != null) {
                isRunning = true;
                new Trials(id, test).tryAll(new String(offers, "UTF-8").split("\n"));
            }
        } catch (IOException | InterruptedException gone) {
            isSpoilt = true;
        } finally {
            isRunning = false;
        }
    }

    private void tryAll(String[] offers) throws IOException, InterruptedException {
        long began = System.nanoTime();
        String usual = once();
        limit = (System.nanoTime() - began) * SLOWDOWN + PATIENCE_NANOS;
        Tests.report.tried(id, UNCHANGED, usual);
        Map<String, Class<?>> loaded = new HashMap<>();
        for (Class<?> type : instrumentation.getAllLoadedClasses()) {
            loaded.put(type.getName().replace('.', '/'), type);
        }
        for (String offer : offers) {
            String[] fields = offer.split("\t", 3);
            if (isSpoilt || System.nanoTime() - began > NANOS_FOR_A_TEST) {
                break;
            }
            byte[] bytes = desk.rewrite(".altered", fields[0], new byte[0]);
            if (bytes != null && loaded.containsKey(fields[1]) && change(loaded.get(fields[1]), bytes)) {
                String sign = once();
                change(null, null);
                isSpoilt = isSpoilt || !sign.equals(usual) && !place(once()).equals(place(usual));
                if (!isSpoilt) {
                    Tests.report.tried(id, fields[2], sign);
                }
            }
        }
    }

    /** A message may hold an address or a time, so this is what must repeat. */
    private static String place(String sign) {
        return sign.substring(sign.lastIndexOf(':') + 1);
    }

    /** With null, undoes the last change. False if the JVM's verifier refuses it. */
    private static boolean change(Class<?> type, byte[] bytes) {
        Class<?> target = type == null ? changed : type;
        changed = type;
        changedBytes = bytes;
        try {
            instrumentation.retransformClasses(target);
            return true;
        } catch (UnmodifiableClassException | LinkageError | InternalError | RuntimeException refused) {
            changed = null;
            return false;
        }
    }

    /** The sign of the failure as JSON. */
    private String once() throws InterruptedException {
        FutureTask<Throwable> task = new FutureTask<>(test);
        Thread thread = new Thread(task, "etio trial");
        thread.setDaemon(true);
        steps = 0;
        thread.start();
        try {
            Throwable failure = task.get(limit, TimeUnit.NANOSECONDS);
            return steps > MAX_STEPS ? BROKEN : Report.sign(failure, id.split("[#$]")[0]);
        } catch (ExecutionException | TimeoutException broken) {
            steps = MAX_STEPS;
            thread.interrupt();
            thread.join(1000);
            isSpoilt = thread.isAlive();
            return BROKEN;
        }
    }
}
