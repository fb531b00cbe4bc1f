package etio.probe;

/** A probe that keeps nothing and calls nothing, so that a JVM can boot on a rewritten library. */
public class Probe {
    static final ThreadRecorder RECORDER = new ThreadRecorder();
    static final boolean[] FLAGS = new boolean[1 << 16];

    public static ThreadRecorder recorder() {
        return RECORDER;
    }

    public static ThreadRecorder beginLoad() {
        return RECORDER;
    }

    public static void endLoad(ThreadRecorder recorder) {}
}
