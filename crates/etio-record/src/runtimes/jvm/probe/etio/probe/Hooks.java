package etio.probe;

/** What etio puts into the test runners. Nothing that goes wrong here may reach them. */
public final class Hooks {
    private Hooks() {}

    /** At the start of a runner's method, with its receiver and first two arguments. */
    public static void before(String hook, Object self, Object first, Object second) {
        try {
            if (Trials.isRunning) {
                return;
            } else if (hook.startsWith("execut")) {
                JUnit5.before(hook, self, first, second);
            } else {
                JUnit4.before(hook, self, first);
            }
        } catch (ReflectiveOperationException | RuntimeException | LinkageError error) {
            warn(error);
        }
    }

    /** At the return of JUnit 4's list of what to run. */
    public static Object select(Object children, Object runner) {
        try {
            return Tests.settings.selected.isEmpty() || Tests.isWithinTest()
                    ? children
                    : JUnit4.select(children, runner);
        } catch (ReflectiveOperationException | RuntimeException | LinkageError error) {
            warn(error);
            return children;
        }
    }

    /** Parameters do not count: all invocations of a method run, or none. */
    static boolean isSelected(String id) {
        String method = id.contains("[") ? id.substring(0, id.indexOf('[')) : id;
        return Tests.settings.selected.contains(method)
                || Tests.settings.selected.contains(id.split("#")[0]);
    }

    private static void warn(Throwable error) {
        Tests.report.warn("the probe cannot follow this version of JUnit (" + error + ")");
    }
}
