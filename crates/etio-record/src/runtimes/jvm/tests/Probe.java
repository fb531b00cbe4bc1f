package etio.probe;

/** A probe that keeps nothing and calls nothing, so that a JVM can boot on a rewritten library. */
public class Probe {
    static final Cursor CURSOR = new Cursor();
    static final boolean[] FLAGS = new boolean[1 << 16];

    public static Cursor cursor() {
        return CURSOR;
    }

    public static Cursor beginLoad() {
        return CURSOR;
    }

    public static void endLoad(Cursor cursor) {}
}
