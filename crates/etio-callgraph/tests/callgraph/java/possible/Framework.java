package framework;

import java.lang.annotation.*;
import java.lang.reflect.Method;

/** The library that the other programs in this directory use. */
public class Framework {
    @Retention(RetentionPolicy.RUNTIME)
    public @interface Managed {
        Class<?> factory() default Object.class;
        String init() default "";
    }

    public @interface Noted {}

    /** No class on the class path implements this interface. */
    public interface Request {
        void setAttribute(String name, Object value);
    }

    /** The test deletes this class file, to simulate a missing class. */
    public static class Gone {
        public static void write(Object value) {}
    }

    /** This class is only ever loaded by a computed name. */
    public static class BeanWriter {
        public static void write(Object value) { show(value); }
    }

    public static class Engine {
        public static void write(String kind, Object value) throws Exception {
            Class<?> writer = Class.forName("framework.Framework$" + kind + "Writer");
            writer.getMethod("write", Object.class).invoke(null, value);
        }
    }

    public static String show(Object value) {
        try {
            for (Method method : value.getClass().getMethods()) method.invoke(value);
        } catch (ReflectiveOperationException exception) {
            return "?";
        }
        return "";
    }
}
