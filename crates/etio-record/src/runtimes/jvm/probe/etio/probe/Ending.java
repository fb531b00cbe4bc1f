package etio.probe;

import sun.misc.Signal;
import sun.misc.SignalHandler;

/** Keeps what ran when a test calls {@code System.exit}, or hangs. No thread runs until then. */
final class Ending implements Runnable {
    static void watch() {
        Runtime.getRuntime().addShutdownHook(new Thread(new Ending(), "etio"));
        try {
            Timeout.watch();
        } catch (LinkageError | IllegalArgumentException unsupported) {
            // Then etio kills the JVM, and the test that hangs has no lines.
        }
    }

    @Override
    public void run() {
        Tests.abandon(false);
    }

    /** etio sends SIGURG. A thread cannot be stopped safely, so the whole JVM goes. */
    private static final class Timeout implements SignalHandler {
        static void watch() {
            Signal.handle(new Signal("URG"), new Timeout());
        }

        @Override
        public void handle(Signal signal) {
            Tests.abandon(true);
            Runtime.getRuntime().halt(124);
        }
    }
}
