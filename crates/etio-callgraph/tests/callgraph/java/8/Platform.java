import java.io.*;
import java.nio.file.*;
import java.nio.file.attribute.BasicFileAttributes;
import java.security.*;
import java.util.logging.*;

/** Tests the calls that the JVM makes itself, and the parts of the JDK that are summarised. */
public class Platform {
    static class Lazy { static Object value = new Object(); }
    static class Unused { static Object value = new Object(); }
    static class Mortal { protected void finalize() {} }
    static class First implements PrivilegedAction<Object> { public Object run() { return null; } }
    static class Second implements PrivilegedAction<Object> { public Object run() { return null; } }
    static class Filter implements FilenameFilter { public boolean accept(File directory, String name) { return false; } }
    static class Guard extends SecurityManager { public void checkRead(String file) {} }
    static class Console extends PrintStream {
        Console() { super(new ByteArrayOutputStream()); }
        public void println(int number) {}
    }

    static class Visitor extends SimpleFileVisitor<Path> {
        public FileVisitResult visitFile(Path file, BasicFileAttributes attributes) { return FileVisitResult.TERMINATE; }
    }

    static class Log extends Handler {
        public void publish(LogRecord record) {}
        public void flush() {}
        public void close() {}
    }

    public static void main(String[] arguments) throws Exception {
        Object value = Lazy.value; // => Lazy.<clinit>
        new Mortal(); // => Mortal.finalize
        AccessController.doPrivileged(new First()); // => First.run
        AccessController.doPrivileged(new Second()); // => Second.run
        new Guard();
        new File(".").exists(); // =>
        new File(".").list(new Filter()); // => Filter.accept
        Files.walkFileTree(Paths.get("."), new Visitor()); // => Visitor.visitFile
        Logger logger = Logger.getAnonymousLogger();
        logger.addHandler(new Log());
        logger.info(""); // ~> Log.publish
        System.setErr(new Console());
        System.err.println(1); // -> Console.println
    }
}
