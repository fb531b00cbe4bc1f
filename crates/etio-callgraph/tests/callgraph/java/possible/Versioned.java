package versioned;

import java.io.*;

public class Versioned {
    static class Hashed implements Serializable {
        void counted() {} // serialization
        private void unused() {} // dead
    }

    static class Fixed implements Serializable {
        private static final long serialVersionUID = 1;

        void unused() {} // dead
    }

    public static void main(String[] words) throws IOException {
        new ObjectOutputStream(System.out).writeObject(new Object[] {new Hashed(), new Fixed()});
    }
}
