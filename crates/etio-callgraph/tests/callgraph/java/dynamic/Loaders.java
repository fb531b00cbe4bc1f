import java.net.*;
import java.nio.file.*;
import java.util.Base64;

/** Class loaders of the application's own. The test fills in the two constants. */
public class Loaders {
    static final byte[] ARRAY = {/* FromArray */};
    static final String TEXT = "/* FromText */";

    static class Constants extends ClassLoader {
        protected Class<?> findClass(String name) {
            byte[] bytes = name.equals("FromArray") ? ARRAY : Base64.getDecoder().decode(TEXT);
            return defineClass(null, bytes, 0, bytes.length);
        }
    }

    static class ChildFirst extends ClassLoader {
        Class<?> define(String name) throws Exception {
            byte[] bytes = Files.readAllBytes(Paths.get("plugins", name + ".class"));
            return defineClass(name, bytes, 0, bytes.length);
        }
    }

    public static void fromArray() {}
    public static void fromText() {}
    public static void fromFile() {}
    public static void fromUrl() {}

    public static void main(String[] arguments) throws Exception {
        for (String name : new String[] {"FromArray", "FromText"}) {
            Runnable embedded = (Runnable) new Constants().loadClass(name).newInstance();
            embedded.run(); // => Loaders.fromArray, Loaders.fromText
        }

        Runnable read = (Runnable) new ChildFirst().define("FromFile").newInstance();
        read.run(); // ~> Loaders.fromFile

        ClassLoader loader = new URLClassLoader(new URL[] {Paths.get("plugins").toUri().toURL()});
        Runnable plugin = (Runnable) loader.loadClass("FromUrl").newInstance();
        plugin.run(); // => Loaders.fromUrl
    }
}
