package framework;

import java.lang.annotation.*;
import java.lang.reflect.Method;

/** The library of the other programs here. */
public class Framework {
    @Retention(RetentionPolicy.RUNTIME)
    public @interface Managed {
        Class<?> factory() default Object.class;
        String init() default "";
    }

    public @interface Noted {}

    /** Its class file is removed. */
    public static class Gone {
        public static void write(Object value) {}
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
