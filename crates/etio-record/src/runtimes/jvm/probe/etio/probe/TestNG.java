package etio.probe;

import static etio.probe.Reflection.call;

import java.lang.reflect.InvocationHandler;
import java.lang.reflect.Method;
import java.lang.reflect.Proxy;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Collections;
import java.util.Deque;
import java.util.HashMap;
import java.util.IdentityHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;

/** The adapter for TestNG 6 and 7. It observes the calls that notify TestNG's listeners. */
final class TestNG {
    /** The status codes of {@code ITestResult}. */
    private static final int FAILURE = 2;
    private static final int SKIP = 3;
    private static final int STARTED = 16;

    /** The results of the tests that have begun and not ended. */
    private static final Set<Object> BEGUN =
            Collections.newSetFromMap(new IdentityHashMap<Object, Boolean>());
    /** How often each test has run, not counting attempts that were retried. */
    private static final Map<String, Integer> INVOCATIONS = new HashMap<>();

    private TestNG() {}

    static synchronized void onTest(Object result) throws ReflectiveOperationException {
        int status = (Integer) call(result, "getStatus");
        if (status == STARTED) {
            if (BEGUN.add(result)) {
                Tests.begin(result, nextId(result));
            }
            return;
        }
        boolean hasBegun = BEGUN.remove(result);
        if (!hasBegun) {
            Tests.begin(result, nextId(result));
        }
        if (status == FAILURE || status == SKIP) {
            Tests.fail(result, nameOf(result), failureOf(result), status == SKIP);
        }
        if (hasBegun && status == SKIP && willBeRetried(result)) {
            INVOCATIONS.put(nameOf(result), INVOCATIONS.get(nameOf(result)) - 1);
        }
        Tests.end(result);
    }

    /** A failed setup or teardown method counts as a failure of its class. */
    static void onConfiguration(Object result) throws ReflectiveOperationException {
        if ((Integer) call(result, "getStatus") == FAILURE) {
            Tests.fail(result, classOf(result), failureOf(result), false);
        } else if ((Boolean) call(call(result, "getMethod"), "isBeforeClassConfiguration")) {
            Tests.beginClass(classOf(result));
        }
    }

    static void beforeRun(Object runner) throws ReflectiveOperationException {
        if (Hooks.isSelecting()) {
            Class<?> type = Reflection.loadRunnerClass(runner, "org.testng.IMethodInterceptor");
            Class<?>[] types = {type};
            call(runner, "addMethodInterceptor",
                    Proxy.newProxyInstance(type.getClassLoader(), types, new Filter()));
        }
    }

    /**
     * The id for the next run of a test. A second run with the same name gets the suffix {@code
     * [1]}.
     */
    private static String nextId(Object result) throws ReflectiveOperationException {
        String name = nameOf(result);
        int count = INVOCATIONS.containsKey(name) ? INVOCATIONS.get(name) : 0;
        INVOCATIONS.put(name, count + 1);
        boolean lacksRow = hasParameters(result) && !name.endsWith("]");
        return count > 0 || lacksRow ? name + "[" + count + "]" : name;
    }

    /** The test's name, with the row of its data provider. TestNG 6.9 does not report the row. */
    private static String nameOf(Object result) throws ReflectiveOperationException {
        String name = classOf(result) + "#" + call(call(result, "getMethod"), "getMethodName");
        try {
            if (!hasParameters(result)) {
                return name;
            }
            return name + "[" + call(result, "getParameterIndex") + "]";
        } catch (NoSuchMethodException error) {
            return name;
        }
    }

    private static boolean hasParameters(Object result) throws ReflectiveOperationException {
        Object[] parameters = (Object[]) call(result, "getParameters");
        return parameters != null && parameters.length > 0;
    }

    /** The class name of a test result or a test method. */
    private static String classOf(Object owner) throws ReflectiveOperationException {
        return ((Class<?>) call(call(owner, "getTestClass"), "getRealClass")).getName();
    }

    private static Throwable failureOf(Object result) throws ReflectiveOperationException {
        Throwable failure = (Throwable) call(result, "getThrowable");
        return failure == null ? new AssertionError() : failure;
    }

    /** TestNG reports an attempt that it will retry as skipped. */
    private static boolean willBeRetried(Object result) throws ReflectiveOperationException {
        try {
            return (Boolean) call(result, "wasRetried");
        } catch (NoSuchMethodException error) {
            if (call(call(result, "getMethod"), "getRetryAnalyzer") == null) {
                return false;
            }
            Class<?> skip = Reflection.loadRunnerClass(result, "org.testng.SkipException");
            return !skip.isInstance(failureOf(result));
        }
    }

    /** An {@code IMethodInterceptor} that keeps selected methods and their dependencies. */
    private static final class Filter implements InvocationHandler {
        @Override
        public Object invoke(Object proxy, Method method, Object[] arguments)
                throws ReflectiveOperationException {
            if (method.getName().equals("equals")) {
                return proxy == arguments[0];
            } else if (method.getName().equals("isEnabled")) {
                return true;
            } else if (!method.getName().equals("intercept")) {
                return method.invoke(this, arguments);
            }
            try {
                return selected((List<?>) arguments[0]);
            } catch (ReflectiveOperationException | RuntimeException error) {
                Hooks.warn(error);
                return arguments[0];
            }
        }

        private static List<Object> selected(List<?> instances)
                throws ReflectiveOperationException {
            Set<Object> kept = Collections.newSetFromMap(new IdentityHashMap<Object, Boolean>());
            Deque<Object> pending = new ArrayDeque<>();
            for (Object instance : instances) {
                Object method = call(instance, "getMethod");
                if (Hooks.shouldRun(classOf(method) + "#" + call(method, "getMethodName"))
                        && kept.add(instance)) {
                    pending.add(method);
                }
            }
            while (!pending.isEmpty()) {
                Object method = pending.remove();
                for (Object instance : instances) {
                    Object other = call(instance, "getMethod");
                    if (dependsOn(method, other) && kept.add(instance)) {
                        pending.add(other);
                    }
                }
            }
            List<Object> inOrder = new ArrayList<>();
            for (Object instance : instances) {
                if (kept.contains(instance)) {
                    inOrder.add(instance);
                }
            }
            return inOrder;
        }

        /** Both kinds of dependency may be regular expressions. */
        private static boolean dependsOn(Object method, Object other)
                throws ReflectiveOperationException {
            for (String pattern : (String[]) call(method, "getMethodsDependedUpon")) {
                String name = (String) call(other, "getMethodName");
                if (pattern.endsWith("." + name) || name.matches(pattern)
                        || (classOf(other) + "." + name).matches(pattern)) {
                    return true;
                }
            }
            for (String pattern : (String[]) call(method, "getGroupsDependedUpon")) {
                for (String group : (String[]) call(other, "getGroups")) {
                    if (group.matches(pattern)) {
                        return true;
                    }
                }
            }
            return false;
        }
    }
}
