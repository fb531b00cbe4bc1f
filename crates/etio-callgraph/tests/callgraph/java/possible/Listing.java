package listing;

/** To list methods is not to call them, but a lookup by name needs its method. */
public class Listing {
    static void probed() {} // reflection
    static void listed() {} // dead

    public static void main(String[] words) throws Exception {
        Listing.class.getDeclaredMethod("probed");
        System.out.println(Listing.class.getDeclaredMethods().length);
    }
}
