package etio.probe;

import java.lang.reflect.Method;
import java.util.List;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;

/** Calls into a test runner, whose classes the boot class path cannot name. */
final class Mirror {
    private static final ClassValue<Map<String, Method>> METHODS = new ClassValue<Map<String, Method>>() {
        @Override
        protected Map<String, Method> computeValue(Class<?> type) {
            return new ConcurrentHashMap<>();
        }
    };

    private Mirror() {}

    static Object call(Object target, String name, Object... arguments)
            throws ReflectiveOperationException {
        Map<String, Method> known = METHODS.get(target.getClass());
        Method method = known.get(name);
        if (method == null) {
            method = find(target.getClass(), name, arguments.length);
            if (method == null) {
                throw new NoSuchMethodException(target.getClass().getName() + "." + name);
            }
            known.put(name, method);
        }
        return method.invoke(target, arguments);
    }

    /** A class of the runner that the object belongs to. */
    static Class<?> beside(Object known, String name) throws ClassNotFoundException {
        return Class.forName(name, true, known.getClass().getClassLoader());
    }

    /** JUnit 4's result and JUnit 5's summary list their failures alike. */
    static Throwable firstFailure(Object result) throws ReflectiveOperationException {
        List<?> failures = (List<?>) call(result, "getFailures");
        return failures.isEmpty() ? null : (Throwable) call(failures.get(0), "getException");
    }

    /** The most general declaration, which is the one that a module exports. */
    private static Method find(Class<?> type, String name, int arguments) {
        Method found = type.getSuperclass() == null ? null : find(type.getSuperclass(), name, arguments);
        for (Class<?> face : type.getInterfaces()) {
            found = found == null ? find(face, name, arguments) : found;
        }
        if (found != null) {
            return found;
        }
        for (Method method : type.getDeclaredMethods()) {
            if (method.getName().equals(name) && method.getParameterCount() == arguments) {
                method.setAccessible(true);
                return method;
            }
        }
        return null;
    }
}
