package listing;

/** A program can tell that a method is gone without calling it. */
public class Listing {
    static void probed() {} // reflection
    static void listed() {} // reflection

    static class Other {
        static void probed() {} // dead
    }

    public static void main(String[] words) throws Exception {
        Listing.class.getDeclaredMethod("probed");
        System.out.println(Listing.class.getDeclaredMethods().length);
    }
}
