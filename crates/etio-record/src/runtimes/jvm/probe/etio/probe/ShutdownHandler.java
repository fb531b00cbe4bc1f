package etio.probe;

import sun.misc.Signal;
import sun.misc.SignalHandler;

/**
 * Reports the coverage of a test that calls {@code System.exit} or hangs. It starts no thread
 * before that happens, so a test that looks for leaked threads finds none.
 */
final class ShutdownHandler implements Runnable {
    static void install() {
        Runtime.getRuntime().addShutdownHook(new Thread(new ShutdownHandler(), "etio"));
        try {
            TimeoutHandler.install();
        } catch (LinkageError | IllegalArgumentException error) {
            // This JVM has no signal API. etio then kills it, and a hanging test has no coverage.
        }
    }

    @Override
    public void run() {
        Tests.reportUnfinished(false);
    }

    /** etio sends SIGURG on a timeout. A thread cannot be stopped safely, so this halts the JVM. */
    private static final class TimeoutHandler implements SignalHandler {
        static void install() {
            Signal.handle(new Signal("URG"), new TimeoutHandler());
        }

        @Override
        public void handle(Signal signal) {
            Tests.reportUnfinished(true);
            Runtime.getRuntime().halt(124);
        }
    }
}
