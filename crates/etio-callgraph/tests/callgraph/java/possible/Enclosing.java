package enclosing;

/** Nothing more is known of this lookup than that it gives a method. */
public class Enclosing {
    private static void job() {} // reflection

    public static void main(String[] words) throws Exception {
        words.getClass().getEnclosingMethod().invoke(null);
    }
}
