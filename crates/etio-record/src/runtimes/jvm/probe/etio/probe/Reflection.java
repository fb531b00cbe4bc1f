package etio.probe;

import java.lang.reflect.Method;
import java.util.List;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;

/**
 * Calls a test runner by reflection. The probe is on the boot class path, and so cannot link to the
 * runner's classes.
 */
final class Reflection {
    private static final ClassValue<Map<String, Method>> METHODS =
            new ClassValue<Map<String, Method>>() {
                @Override
                protected Map<String, Method> computeValue(Class<?> type) {
                    return new ConcurrentHashMap<>();
                }
            };

    private Reflection() {}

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

    /** Loads a class with the class loader of an object that belongs to the runner. */
    static Class<?> loadRunnerClass(Object runnerObject, String name)
            throws ClassNotFoundException {
        return Class.forName(name, true, runnerObject.getClass().getClassLoader());
    }

    /** The first failure in a JUnit 4 result or a JUnit 5 summary, which have the same getters. */
    static Throwable firstFailure(Object result) throws ReflectiveOperationException {
        List<?> failures = (List<?>) call(result, "getFailures");
        return failures.isEmpty() ? null : (Throwable) call(failures.get(0), "getException");
    }

    /**
     * Finds the method in the topmost type that declares it, because a module may export only that
     * type.
     */
    private static Method find(Class<?> type, String name, int arguments) {
        Method found =
                type.getSuperclass() == null ? null : find(type.getSuperclass(), name, arguments);
        for (Class<?> supertype : type.getInterfaces()) {
            found = found == null ? find(supertype, name, arguments) : found;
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
