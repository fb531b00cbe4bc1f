package enclosing;

/** The analysis knows only that this lookup returns a method, so it may find any method. */
public class Enclosing {
    private static void job() {} // reflection

    public static void main(String[] words) throws Exception {
        words.getClass().getEnclosingMethod().invoke(null);
    }
}
