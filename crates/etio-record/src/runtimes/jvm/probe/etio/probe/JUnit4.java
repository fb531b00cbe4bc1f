package etio.probe;

import static etio.probe.Reflection.call;

import java.lang.reflect.Method;
import java.util.ArrayList;
import java.util.Collection;
import java.util.List;
import java.util.concurrent.Callable;

/**
 * The adapter for JUnit 4's {@code RunNotifier} and {@code ParentRunner}, which also run JUnit 3
 * tests.
 */
final class JUnit4 {
    private JUnit4() {}

    static void before(String hook, Object self, Object subject)
            throws ReflectiveOperationException {
        switch (hook) {
            case "run":
                Object type = call(call(self, "getTestClass"), "getJavaClass");
                if (type != null) {
                    Tests.beginClass(((Class<?>) type).getName());
                }
                break;
            case "fireTestStarted":
                Tests.begin(subject, idOf(subject));
                break;
            case "fireTestFinished":
                if (Tests.mayRunMutants(subject)) {
                    MutationRunner.run(idOf(subject), rerunTask(subject));
                }
                Tests.end(subject);
                break;
            case "fireTestIgnored":
                Tests.fail(subject, idOf(subject), new Throwable(), true);
                break;
            default:
                Object test = call(subject, "getDescription");
                Throwable failure = (Throwable) call(subject, "getException");
                Tests.fail(test, idOf(test), failure, hook.equals("fireTestAssumptionFailed"));
        }
    }

    static List<Object> select(Object children, Object runner) throws ReflectiveOperationException {
        List<Object> kept = new ArrayList<>();
        for (Object child : (Collection<?>) children) {
            if (containsSelected(call(runner, "describeChild", child))) {
                kept.add(child);
            }
        }
        return kept;
    }

    /** A task that runs one test again, and returns its failure or null. */
    private static Callable<Throwable> rerunTask(final Object description)
            throws ReflectiveOperationException {
        final Class<?> requestClass =
                Reflection.loadRunnerClass(description, "org.junit.runner.Request");
        final Class<?> coreClass =
                Reflection.loadRunnerClass(description, "org.junit.runner.JUnitCore");
        final Object type = call(description, "getTestClass");
        return new Callable<Throwable>() {
            @Override
            public Throwable call() throws ReflectiveOperationException {
                Object all = requestClass.getMethod("aClass", Class.class).invoke(null, type);
                Method filter = requestClass.getMethod("filterWith", description.getClass());
                Object one = filter.invoke(all, description);
                Method run = coreClass.getMethod("run", requestClass);
                Object result = run.invoke(coreClass.getConstructor().newInstance(), one);
                return Reflection.firstFailure(result);
            }
        };
    }

    private static boolean containsSelected(Object description)
            throws ReflectiveOperationException {
        Collection<?> children = (Collection<?>) call(description, "getChildren");
        for (Object child : children) {
            if (containsSelected(child)) {
                return true;
            }
        }
        String id = idOf(description);
        return children.isEmpty() ? Hooks.shouldRun(id) : Hooks.isSelected(id);
    }

    private static String idOf(Object description) throws ReflectiveOperationException {
        Object method = call(description, "getMethodName");
        return call(description, "getClassName") + (method == null ? "" : "#" + method);
    }
}
