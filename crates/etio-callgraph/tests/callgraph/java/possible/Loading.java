package loading;

/** A native library looks up methods as it is loaded. */
public class Loading {
    private static void calledBack() {} // unseen-code

    public static void main(String[] words) {
        System.loadLibrary("loading");
    }
}
