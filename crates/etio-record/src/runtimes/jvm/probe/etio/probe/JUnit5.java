package etio.probe;

import static etio.probe.Reflection.call;

import java.lang.reflect.Array;
import java.lang.reflect.Method;
import java.util.ArrayList;
import java.util.Collection;
import java.util.Collections;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.Callable;

/** The adapter for the JUnit Platform's launcher, with any test engine. */
final class JUnit5 {
    private JUnit5() {}

    static void before(String hook, Object self, Object subject, Object result)
            throws ReflectiveOperationException {
        if (hook.equals("execute")) {
            if (Hooks.isSelecting()) {
                prune(call(subject, "getRootTestDescriptor"));
            }
            return;
        }
        // JUnit 4 and TestNG have their own adapters.
        String uniqueId = call(subject, "getUniqueId").toString();
        if (uniqueId.contains("[engine:junit-vintage]") || uniqueId.contains("[engine:testng]")) {
            return;
        }
        String id = idOf(subject);
        if (hook.equals("executionSkipped")) {
            Tests.fail(subject, id, new Throwable(), true);
        } else if (hook.equals("executionFinished")) {
            String status = call(result, "getStatus").toString();
            if (!status.equals("SUCCESSFUL")) {
                Object failure = ((Optional<?>) call(result, "getThrowable")).orElse(null);
                Throwable cause = failure == null ? new AssertionError() : (Throwable) failure;
                Tests.fail(subject, id, cause, status.equals("ABORTED"));
            }
            if (Tests.mayRunMutants(subject)) {
                MutationRunner.run(id, rerunTask(self, uniqueId));
            }
            Tests.end(subject);
        } else if ((Boolean) call(subject, "isTest")) {
            Tests.begin(subject, id);
        } else if (!id.contains("#") && !id.startsWith("[")) {
            Tests.beginClass(id);
            if (Hooks.isSelecting()
                    && lastSegmentOf(uniqueId).startsWith("[class-template-invocation:")) {
                prune(subject);
            }
        }
    }

    /** A task that runs one test again, and returns its failure or null. */
    private static Callable<Throwable> rerunTask(Object self, String uniqueId)
            throws ReflectiveOperationException {
        Class<?> selectors = platformClass(self, "engine.discovery.DiscoverySelectors");
        Object selector =
                selectors.getMethod("selectUniqueId", String.class).invoke(null, uniqueId);
        Class<?> builderClass =
                platformClass(self, "launcher.core.LauncherDiscoveryRequestBuilder");
        Object builder = builderClass.getMethod("request").invoke(null);
        Method addSelectors = builderClass.getMethod("selectors", List.class);
        addSelectors.invoke(builder, Collections.singletonList(selector));
        String parallel = "junit.jupiter.execution.parallel.enabled";
        call(builder, "configurationParameter", parallel, "false");
        final Object request = call(builder, "build");

        Class<?> factory = platformClass(self, "launcher.core.LauncherFactory");
        final Object launcher = factory.getMethod("create").invoke(null);
        final Class<?> summaryClass =
                platformClass(self, "launcher.listeners.SummaryGeneratingListener");
        Class<?> listenerClass = platformClass(self, "launcher.TestExecutionListener");
        final Object listeners = Array.newInstance(listenerClass, 1);
        Class<?> launcherClass = platformClass(self, "launcher.Launcher");
        Class<?> requestClass = platformClass(self, "launcher.LauncherDiscoveryRequest");
        final Method execute =
                launcherClass.getMethod("execute", requestClass, listeners.getClass());
        return new Callable<Throwable>() {
            @Override
            public Throwable call() throws ReflectiveOperationException {
                Object listener = summaryClass.getConstructor().newInstance();
                Array.set(listeners, 0, listener);
                execute.invoke(launcher, request, listeners);
                Object summary = Reflection.call(listener, "getSummary");
                Throwable failure = Reflection.firstFailure(summary);
                boolean hasPassed = (Long) Reflection.call(summary, "getTestsSucceededCount") > 0;
                return failure != null || hasPassed ? failure : new Throwable("it did not run");
            }
        };
    }

    private static Class<?> platformClass(Object self, String name) throws ClassNotFoundException {
        return Reflection.loadRunnerClass(self, "org.junit.platform." + name);
    }

    /** Removes the descendants that should not run. Returns whether anything is left to run. */
    private static boolean prune(Object descriptor) throws ReflectiveOperationException {
        String id = idOf(descriptor);
        String segment = lastSegmentOf(call(descriptor, "getUniqueId").toString());
        // A class template has no children yet. Each invocation later gets a copy of its tests.
        if (segment.startsWith("[class-template:")
                || segment.startsWith("[nested-class-template:")) {
            return Hooks.mayContainSelected(id);
        }
        List<Object> children =
                new ArrayList<Object>((Collection<?>) call(descriptor, "getChildren"));
        boolean isKept = children.isEmpty() ? Hooks.shouldRun(id) : Hooks.isSelected(id);
        for (Object child : children) {
            if (prune(child)) {
                isKept = true;
            } else {
                call(child, "removeFromHierarchy");
            }
        }
        return isKept;
    }

    /** The last segment of a unique id. Brackets inside a segment are escaped, so this is safe. */
    private static String lastSegmentOf(String uniqueId) {
        return uniqueId.substring(uniqueId.lastIndexOf('['));
    }

    /**
     * {@code Class#method}, followed by indexes such as {@code [2]} for a parameterized or dynamic
     * test.
     */
    private static String idOf(Object descriptor) throws ReflectiveOperationException {
        String uniqueId = call(descriptor, "getUniqueId").toString();
        StringBuilder numbers = new StringBuilder();
        for (int index = uniqueId.indexOf(":#"); index >= 0;
                index = uniqueId.indexOf(":#", index + 1)) {
            numbers.append('[').append(uniqueId, index + 2, uniqueId.indexOf(']', index) + 1);
        }
        for (Object node = descriptor; node != null; ) {
            Object source = ((Optional<?>) call(node, "getSource")).orElse(null);
            String kind = source == null ? "" : source.getClass().getSimpleName();
            if (kind.equals("MethodSource")) {
                return call(source, "getClassName") + "#" + call(source, "getMethodName") + numbers;
            }
            if (kind.equals("ClassSource")) {
                Object name = node == descriptor ? "" : "#" + call(descriptor, "getDisplayName");
                return call(source, "getClassName").toString() + name;
            }
            node = ((Optional<?>) call(node, "getParent")).orElse(null);
        }
        return uniqueId;
    }
}
