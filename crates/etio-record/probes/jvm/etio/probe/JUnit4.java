package etio.probe;

import static etio.probe.Mirror.call;

import java.util.ArrayList;
import java.util.Collection;
import java.util.List;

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

    private static boolean holdsSelected(Object description) throws ReflectiveOperationException {
        for (Object child : (Collection<?>) call(description, "getChildren")) {
            if (holdsSelected(child)) {
                return true;
            }
        }
        return Hooks.isSelected(idOf(description));
    }

    private static String idOf(Object description) throws ReflectiveOperationException {
        Object method = call(description, "getMethodName");
        return call(description, "getClassName") + (method == null ? "" : "#" + method);
    }
}
