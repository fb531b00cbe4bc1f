import java.io.*;
import java.lang.invoke.*;
import java.lang.reflect.*;
import java.util.*;

public class Reflection {
    public interface Plugin { void run(); }
    public static class First implements Plugin { public void run() {} }
    public static class Second implements Plugin { public void run() {} }
    public interface Service { void serve(); }
    public static class Offered implements Service { public void serve() {} }
    public static class Unlisted implements Service { public void serve() {} }
    public interface Remote { void call(); }
    enum Color { RED }

    static class Handler implements InvocationHandler {
        public Object invoke(Object proxy, Method method, Object[] arguments) { return null; }
    }

    static class Saved implements Serializable {
        private void writeObject(ObjectOutputStream out) {}
        private void readObject(ObjectInputStream in) {}
        void use() {}
    }

    public static Plugin field = new Second();

    public static void named(Plugin plugin) {
        plugin.run(); // -> First.run
    }

    public static void handled() {}

    static void constants() throws Throwable {
        Object made = Class.forName("Reflection$First").getConstructor().newInstance(); // => First.<init>
        Reflection.class.getMethod("named", Plugin.class).invoke(null, made); // => Reflection.named
        ((Plugin) Reflection.class.getField("field").get(null)).run(); // -> Second.run
        MethodType type = MethodType.methodType(void.class);
        MethodHandles.lookup().findStatic(Reflection.class, "handled", type).invokeExact(); // => Reflection.handled
        EnumSet.allOf(Color.class); // => Color.values
    }

    static void casts(String name) throws Exception {
        Plugin plugin = (Plugin) Class.forName(name.trim()).newInstance(); // => First.<init>, Second.<init>
        plugin.run(); // -> First.run, Second.run
    }

    static void services() {
        for (Service service : ServiceLoader.load(Service.class)) { // => Offered.<init>
            service.serve(); // -> Offered.serve
        }
    }

    static void proxies() {
        Class<?>[] interfaces = {Remote.class};
        Remote remote = (Remote) Proxy.newProxyInstance(Remote.class.getClassLoader(), interfaces, new Handler());
        remote.call(); // => Handler.invoke
    }

    static void serialization() throws Exception {
        ByteArrayOutputStream bytes = new ByteArrayOutputStream();
        new ObjectOutputStream(bytes).writeObject(new Saved[] {new Saved()}[0]); // => Saved.writeObject
        ObjectInputStream in = new ObjectInputStream(new ByteArrayInputStream(bytes.toByteArray()));
        Saved saved = (Saved) in.readObject(); // => Saved.readObject
        saved.use(); // -> Saved.use
    }

    public static void main(String[] arguments) throws Throwable {
        constants();
        casts("Reflection$First");
        services();
        proxies();
        serialization();
    }
}
