import java.lang.invoke.*;
import java.lang.reflect.*;

/** Uses the reflection APIs that were added after Java 8. */
public class Mirrors {
    record Row(int id) { int other() { return 0; } }
    sealed interface Shape {}
    static final class Round implements Shape {}
    static class Outer { static class Inner {} }
    static class Lazy { static Object value = new Object(); }
    static class Found { static void open() {} }
    static class Bound { void close() {} }
    interface Greeter { default void greet() {} }

    public static void main(String[] arguments) throws Throwable {
        for (RecordComponent part : Row.class.getRecordComponents()) part.getAccessor().invoke(new Row(1)); // => Row.id
        Object row = new Row(2);
        row.getClass().getRecordComponents()[0].getAccessor().invoke(row); // => Row.id
        Shape.class.getPermittedSubclasses()[0].getDeclaredConstructor().newInstance(); // => Round.<init>
        Outer.class.getDeclaredClasses()[0].getDeclaredConstructor().newInstance(); // => Inner.<init>

        MethodHandles.Lookup lookup = MethodHandles.lookup();
        lookup.ensureInitialized(Lazy.class); // => Lazy.<clinit>
        lookup.findClass("Mirrors$Found").getDeclaredMethod("open").invoke(null); // => Found.open
        lookup.bind(new Bound(), "close", MethodType.methodType(void.class)).invoke(); // => Bound.close
        InvocationHandler handler = (proxy, method, values) ->
            InvocationHandler.invokeDefault(proxy, method, values); // ~> Greeter.greet
        ((Greeter) Proxy.newProxyInstance(Mirrors.class.getClassLoader(), new Class<?>[] {Greeter.class}, handler)).greet();
    }
}
