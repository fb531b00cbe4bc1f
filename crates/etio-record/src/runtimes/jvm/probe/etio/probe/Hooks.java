package etio.probe;

/** What etio puts into the test runners. Nothing that goes wrong here may reach them. */
public final class Hooks {
    private static boolean hasAskedSurefire;

    private Hooks() {}

    /** At the start of a runner's method, with its receiver and first two arguments. */
    public static void before(String hook, Object self, Object first, Object second) {
        try {
            if (Trials.isRunning) {
                return;
            } else if (hook.startsWith("execut")) {
                JUnit5.before(hook, self, first, second);
            } else if (hook.startsWith("runTest")) {
                TestNG.onTest(first);
            } else if (hook.equals("runConfigurationListeners")) {
                TestNG.onConfiguration(first);
            } else if (hook.equals("privateRun")) {
                TestNG.beforeRun(self);
            } else if (hook.equals("getRerunFailingTestsCount")) {
                askSurefire(self, hook);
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
            return isSelecting() ? JUnit4.select(children, runner) : children;
        } catch (ReflectiveOperationException | RuntimeException | LinkageError error) {
            warn(error);
            return children;
        }
    }

    /** Whether only some tests are to run. Those that a test runs for itself all do. */
    static boolean isSelecting() {
        return !(Tests.settings.selected.isEmpty() && Tests.settings.skipped.isEmpty()) && !Tests.isWithinTest();
    }

    /**
     * Of a test, or of a method whose invocations are not known yet. Those cannot be skipped one by
     * one, so the method is skipped if any of them is.
     */
    static boolean isWanted(String id) {
        if (!Tests.settings.selected.isEmpty()) {
            return isSelected(id);
        }
        String invocation = Tests.settings.skipped.ceiling(id + "[");
        return !Tests.settings.skipped.contains(id) && (invocation == null || !invocation.startsWith(id + "["));
    }

    /** Of a class whose tests are not known yet. */
    static boolean mayHoldWanted(String type) {
        for (String id : Tests.settings.selected) {
            if (id.startsWith(type + "#") || id.startsWith(type + "$")) {
                return true;
            }
        }
        return Tests.settings.selected.isEmpty() || isSelected(type);
    }

    /** Parameters do not count: all invocations of a method run, or none. */
    static boolean isSelected(String id) {
        String method = id.contains("[") ? id.substring(0, id.indexOf('[')) : id;
        return Tests.settings.selected.contains(method)
                || Tests.settings.selected.contains(id.split("#")[0]);
    }

    /** The getter has this hook in it, so it is called only once. */
    private static synchronized void askSurefire(Object request, String getter) throws ReflectiveOperationException {
        if (!hasAskedSurefire) {
            hasAskedSurefire = true;
            if ((Integer) Mirror.call(request, getter) > 0) {
                Tests.report.retrying();
            }
        }
    }

    static void warn(Throwable error) {
        Tests.report.warn("the probe cannot follow this version of the runner (" + error + ")");
    }
}
