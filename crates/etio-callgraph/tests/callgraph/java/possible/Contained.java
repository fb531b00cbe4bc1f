package contained;

/** A container that implements a library's interface may read the objects that it is given. */
public class Contained {
    static class User {
        public String getName() { return ""; } // unseen-code
        public void unused() {} // dead
    }

    static framework.Framework.Request request;

    public static void premain(String options) {} // convention

    public static void main(String[] words) {
        request.setAttribute("user", new User());
    }
}
