package forked;

public class Forked {
    public static class Failure extends RuntimeException {
        public Failure(String text) {}
        public Failure(Throwable cause) {} // reflection
        public Failure(int code) {} // dead
    }

    public static void main(String[] words) {
        java.util.stream.Stream.of(words).parallel().forEach(word -> { throw new Failure(word); });
    }
}
