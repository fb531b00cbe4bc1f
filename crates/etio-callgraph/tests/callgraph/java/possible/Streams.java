package streams;

import java.io.*;

public class Streams {
    static class Saved implements Serializable {
        private Object writeReplace() { return this; } // serialization
        private void unused() {} // dead
    }

    public static void main(String[] words) {
        new Saved();
    }
}
