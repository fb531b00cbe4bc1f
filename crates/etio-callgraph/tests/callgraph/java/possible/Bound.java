package bound;

public class Bound {
    static native void work();
    private static void calledFromC() {} // unseen-code

    public static void main(String[] words) {
        work();
    }
}
