package switched;

public class Switched {
    private static final boolean DEBUG = false;

    static void dump() {} // compilation

    public static void main(String[] words) {
        if (DEBUG) dump();
    }
}
