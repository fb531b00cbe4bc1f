package mapped;

/** The reflection is in a library, behind a method that is only possibly reachable. */
public class Mapped {
    static class Row {
        public int getSize() { return 1; } // reflection
        private void unused() {} // dead
    }

    static class Never {
        public static void unused() {} // dead
    }

    public String toString() { return framework.Framework.show(new Row()); } // callback

    public static void main(String[] words) {
        new Mapped();
    }
}
