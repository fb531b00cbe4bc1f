package needed;

import java.util.Comparator;

/** The marked methods cannot run, but the program would not compile without some of them. */
public class Needed {
    interface Shape { int sides(); }

    static class Square implements Shape {
        public int sides() { return four(); } // compilation
    }

    static int four() { return 4; } // compilation

    static class Order implements Comparator<String> {
        public int compare(String first, String second) { return 0; } // compilation
        public String toString() { return ""; } // dead
    }

    static class Base<T> {
        void take(T value) {} // compilation
        void unused() {} // dead
    }

    static class Derived extends Base<String> {
        @Override void take(String value) {}
    }

    static class Fixed {
        static final int START = start();
        final int size;

        Fixed(int size) { this.size = size; } // compilation
        Fixed(long size) { this.size = 0; } // dead
    }

    static int start() { return 0; } // compilation

    interface Task extends Runnable {
        void work();
        default void run() {} // compilation
    }

    interface Left {
        default void turn() {} // compilation
    }

    interface Right {
        default void turn() {} // compilation
    }

    static class Both implements Left, Right {
        public void turn() { Left.super.turn(); Right.super.turn(); } // compilation
    }

    static Runnable unused() {
        return new Runnable() {
            public void run() {} // dead
        };
    }

    public static void main(String[] words) {
        class Local implements Runnable {
            public void run() {} // compilation
        }
        new Square();
        new Derived().take("");
    }
}
