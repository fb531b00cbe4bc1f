package etio.probe;

import static etio.probe.Mirror.call;

import java.lang.reflect.Array;
import java.util.ArrayList;
import java.util.Collection;
import java.util.Collections;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.Callable;

/** Follows the JUnit Platform's launcher, whichever engine runs under it. */
final class JUnit5 {
    private JUnit5() {}

    static void before(String hook, Object self, Object subject, Object result) throws ReflectiveOperationException {
        if (hook.equals("execute")) {
            if (Hooks.isSelecting()) {
                prune(call(subject, "getRootTestDescriptor"));
            }
            return;
        }
        // JUnit 4 and TestNG speak for themselves.
        String unique = call(subject, "getUniqueId").toString();
        if (unique.contains("[engine:junit-vintage]") || unique.contains("[engine:testng]")) {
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
            if (Tests.mayHaveTrials(subject)) {
                Trials.run(id, again(self, unique));
            }
            Tests.end(subject);
        } else if ((Boolean) call(subject, "isTest")) {
            Tests.begin(subject, id);
        } else if (!id.contains("#") && !id.startsWith("[")) {
            Tests.beginClass(id);
            if (Hooks.isSelecting() && lastSegmentOf(unique).startsWith("[class-template-invocation:")) {
                prune(subject);
            }
        }
    }

    private static Callable<Throwable> again(Object self, String unique) throws ReflectiveOperationException {
        String home = "org.junit.platform.launcher.";
        Object selector = Mirror.beside(self, "org.junit.platform.engine.discovery.DiscoverySelectors")
                .getMethod("selectUniqueId", String.class).invoke(null, unique);
        Class<?> builders = Mirror.beside(self, home + "core.LauncherDiscoveryRequestBuilder");
        Object builder = builders.getMethod("request").invoke(null);
        builders.getMethod("selectors", List.class).invoke(builder, Collections.singletonList(selector));
        call(builder, "configurationParameter", "junit.jupiter.execution.parallel.enabled", "false");
        final Object request = call(builder, "build");
        final Object launcher = Mirror.beside(self, home + "core.LauncherFactory").getMethod("create").invoke(null);
        final Class<?> summaries = Mirror.beside(self, home + "listeners.SummaryGeneratingListener");
        final Object listeners = Array.newInstance(Mirror.beside(self, home + "TestExecutionListener"), 1);
        final java.lang.reflect.Method execute = Mirror.beside(self, home + "Launcher")
                .getMethod("execute", Mirror.beside(self, home + "LauncherDiscoveryRequest"), listeners.getClass());
        return new Callable<Throwable>() {
            @Override
            public Throwable call() throws ReflectiveOperationException {
                Object listener = summaries.getConstructor().newInstance();
                Array.set(listeners, 0, listener);
                execute.invoke(launcher, request, listeners);
                Object summary = Mirror.call(listener, "getSummary");
                Throwable failure = Mirror.firstFailure(summary);
                boolean hasPassed = (Long) Mirror.call(summary, "getTestsSucceededCount") > 0;
                return failure != null || hasPassed ? failure : new Throwable("it did not run");
            }
        };
    }

    /** Whether anything at or below the descriptor stays. */
    private static boolean prune(Object descriptor) throws ReflectiveOperationException {
        String id = idOf(descriptor);
        String segment = lastSegmentOf(call(descriptor, "getUniqueId").toString());
        // A class template keeps its tests to itself, and gives a copy to each of its invocations.
        if (segment.startsWith("[class-template:") || segment.startsWith("[nested-class-template:")) {
            return Hooks.mayHoldWanted(id);
        }
        List<Object> children = new ArrayList<Object>((Collection<?>) call(descriptor, "getChildren"));
        boolean stays = children.isEmpty() ? Hooks.isWanted(id) : Hooks.isSelected(id);
        for (Object child : children) {
            if (prune(child)) {
                stays = true;
            } else {
                call(child, "removeFromHierarchy");
            }
        }
        return stays;
    }

    /** Brackets within a segment are escaped. */
    private static String lastSegmentOf(String unique) {
        return unique.substring(unique.lastIndexOf('['));
    }

    /** {@code Class#method}, and for a parametrised or dynamic test its numbers, as in {@code [2]}. */
    private static String idOf(Object descriptor) throws ReflectiveOperationException {
        String unique = call(descriptor, "getUniqueId").toString();
        StringBuilder numbers = new StringBuilder();
        for (int at = unique.indexOf(":#"); at >= 0; at = unique.indexOf(":#", at + 1)) {
            numbers.append('[').append(unique, at + 2, unique.indexOf(']', at) + 1);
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
        return unique;
    }
}
