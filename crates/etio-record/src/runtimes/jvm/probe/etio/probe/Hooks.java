package etio.probe;

/**
 * The methods that etio makes the test runners call, and the rules for selecting tests. No error in
 * here may propagate into a runner.
 */
public final class Hooks {
    private static boolean hasAskedSurefire;

    private Hooks() {}

    /**
     * Called at the start of the runner's method named {@code hook}, with its receiver and its
     * first two arguments.
     */
    public static void before(String hook, Object self, Object first, Object second) {
        try {
            if (MutationRunner.isRunning) {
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

    /** Filters the list of children that a JUnit 4 runner is about to run. */
    public static Object select(Object children, Object runner) {
        try {
            return isSelecting() ? JUnit4.select(children, runner) : children;
        } catch (ReflectiveOperationException | RuntimeException | LinkageError error) {
            warn(error);
            return children;
        }
    }

    /** Whether to filter tests. Tests that another test runs are never filtered. */
    static boolean isSelecting() {
        return !(Tests.settings.selected.isEmpty() && Tests.settings.skipped.isEmpty())
                && !Tests.isWithinTest();
    }

    /**
     * Whether a test should run. The id may also name a method whose invocations are not known yet.
     * They cannot be skipped individually, so the method is skipped if any of them is.
     */
    static boolean shouldRun(String id) {
        if (!Tests.settings.selected.isEmpty()) {
            return isSelected(id);
        }
        String invocation = Tests.settings.skipped.ceiling(id + "[");
        return !Tests.settings.skipped.contains(id)
                && (invocation == null || !invocation.startsWith(id + "["));
    }

    /** Whether a class whose tests are not known yet may contain a selected test. */
    static boolean mayContainSelected(String type) {
        for (String id : Tests.settings.selected) {
            if (id.startsWith(type + "#") || id.startsWith(type + "$")) {
                return true;
            }
        }
        return Tests.settings.selected.isEmpty() || isSelected(type);
    }

    /** Ignores parameters: either all invocations of a method are selected, or none. */
    static boolean isSelected(String id) {
        String method = id.contains("[") ? id.substring(0, id.indexOf('[')) : id;
        return Tests.settings.selected.contains(method)
                || Tests.settings.selected.contains(id.split("#")[0]);
    }

    /**
     * Reports whether Surefire retries failing tests. The getter itself calls this hook, so the
     * flag also prevents endless recursion.
     */
    private static synchronized void askSurefire(Object request, String getter)
            throws ReflectiveOperationException {
        if (!hasAskedSurefire) {
            hasAskedSurefire = true;
            if ((Integer) Reflection.call(request, getter) > 0) {
                Tests.report.retrying();
            }
        }
    }

    static void warn(Throwable error) {
        Tests.report.warn(
                "etio does not support this version of the test runner, so tests may be missing ("
                + error + ")");
    }
}
