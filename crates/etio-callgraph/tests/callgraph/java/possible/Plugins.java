package plugins;

public class Plugins {
    static class Plugin {
        Plugin() {} // reflection
        Plugin(int size) {} // dead
        public String toString() { return ""; } // callback
        void unused() {} // dead
    }

    public static void main(String[] words) throws Exception {
        System.out.println(Class.forName(words[0]).getDeclaredConstructor().newInstance());
    }
}
