import java.io.*;
import java.text.MessageFormat;
import java.util.Arrays;

public class Texts {
    static class A { public String toString() { return "a"; } }
    static class B { public String toString() { return "b"; } }
    static class Failure extends Exception { public String getMessage() { return ""; } }
    static class Sink extends OutputStream { public void write(int value) {} }

    public static void main(String[] arguments) throws IOException {
        A a = new A();
        B b = new B();
        String text = "<" + a + 1; // => A.toString
        text = text + b; // => B.toString
        String.format("%s", a); // => A.toString
        System.out.printf("%s%n", b); // => B.toString
        System.err.println(a); // => A.toString
        System.out.println(text); // =>
        MessageFormat.format("{0}", b); // => B.toString
        Arrays.toString(new Object[] {a}); // => A.toString
        try (Writer writer = new BufferedWriter(new OutputStreamWriter(new Sink()))) {
            writer.write(text);
            writer.flush(); // => Sink.write
        }
        try {
            throw new Failure();
        } catch (Failure failure) {
            failure.toString(); // => Failure.getMessage
        }
    }
}
