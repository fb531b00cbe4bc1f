package etio.probe;

import static etio.probe.Mirror.call;

import java.util.ArrayList;
import java.util.Collection;
import java.util.List;
import java.util.concurrent.Callable;

/** Follows {@code RunNotifier} and {@code ParentRunner}, which also run the tests of JUnit 3. */
final class JUnit4 {
    private JUnit4() {}

    static void before(String hook, Object self, Object subject) throws ReflectiveOperationException {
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
                if (Tests.mayHaveTrials(subject)) {
                    Trials.run(idOf(subject), again(subject));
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
            if (holdsSelected(call(runner, "describeChild", child))) {
                kept.add(child);
            }
        }
        return kept;
    }

    private static Callable<Throwable> again(final Object description) throws ReflectiveOperationException {
        final Class<?> requests = Mirror.beside(description, "org.junit.runner.Request");
        final Class<?> core = Mirror.beside(description, "org.junit.runner.JUnitCore");
        final Object type = call(description, "getTestClass");
        return new Callable<Throwable>() {
            @Override
            public Throwable call() throws ReflectiveOperationException {
                Object all = requests.getMethod("aClass", Class.class).invoke(null, type);
                Object one = requests.getMethod("filterWith", description.getClass()).invoke(all, description);
                Object result = core.getMethod("run", requests).invoke(core.getConstructor().newInstance(), one);
                return Mirror.firstFailure(result);
            }
        };
    }

    private static boolean holdsSelected(Object description) throws ReflectiveOperationException {
        Collection<?> children = (Collection<?>) call(description, "getChildren");
        for (Object child : children) {
            if (holdsSelected(child)) {
                return true;
            }
        }
        String id = idOf(description);
        return children.isEmpty() ? Hooks.isWanted(id) : Hooks.isSelected(id);
    }

    private static String idOf(Object description) throws ReflectiveOperationException {
        Object method = call(description, "getMethodName");
        return call(description, "getClassName") + (method == null ? "" : "#" + method);
    }
}
