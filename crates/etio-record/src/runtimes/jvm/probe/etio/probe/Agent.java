package etio.probe;

import java.io.File;
import java.io.IOException;
import java.lang.instrument.ClassFileTransformer;
import java.lang.instrument.Instrumentation;
import java.net.URISyntaxException;
import java.net.URL;
import java.security.CodeSource;
import java.security.ProtectionDomain;
import java.util.ArrayList;
import java.util.Collections;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.WeakHashMap;

/**
 * The entry point of etio's probe for the JVM. It sends each class of the project to etio as the
 * class loads, and gives the JVM the instrumented class that etio returns.
 *
 * <p>Instrumented methods call {@link Probe} to record coverage. Instrumented test runners call
 * {@link Hooks}, which tells {@link Tests} where tests begin and end.
 *
 * <p>The probe is on the boot class path and runs on Java 8. It avoids lambdas, because the first
 * one slows the JVM's start.
 */
public final class Agent implements ClassFileTransformer {
    /** The jars of libraries that have not been reported yet. */
    static final List<String> NEW_JARS = Collections.synchronizedList(new ArrayList<String>());

    private final Map<String, Boolean> seenJars =
            Collections.synchronizedMap(new HashMap<String, Boolean>());
    private final Settings settings;
    private final Map<ClassLoader, Boolean> seesProbe =
            Collections.synchronizedMap(new WeakHashMap<ClassLoader, Boolean>());
    private final InstrumentationClient client;

    private Agent(Settings settings, InstrumentationClient client) {
        this.settings = settings;
        this.client = client;
    }

    public static void premain(String directory, Instrumentation instrumentation) {
        try {
            Settings settings = new Settings(new File(directory, "jvm-settings"));
            InstrumentationClient client = new InstrumentationClient(new File(directory));
            Tests.open(settings,
                    new Report(new File(directory, "events/" + client.process + ".jsonl")));
            MutationRunner.open(instrumentation, client);
            // A transformer that can retransform runs after JaCoCo's. That matters because JaCoCo
            // identifies a class by its original bytes.
            instrumentation.addTransformer(new Agent(settings, client), true);
        } catch (IOException error) {
            // The recording has ended. A build daemon may still start JVMs with this agent.
        }
    }

    @Override
    public byte[] transform(ClassLoader loader, String name, Class<?> redefined,
            ProtectionDomain domain, byte[] bytes) {
        if (loader == null || name == null) {
            return null;
        }
        if (redefined != null && redefined == MutationRunner.mutatedClass) {
            return MutationRunner.mutatedBytes;
        }
        String location = settings.hookedClasses.contains(name) ? "" : locationOf(domain);
        if (location == null) {
            return null;
        }
        try {
            return seesProbe(loader) ? client.rewrite(name, location, bytes) : null;
        } catch (IOException error) {
            return null;
        }
    }

    /** The directory or jar that a class comes from, or null for the jar of a library. */
    private String locationOf(ProtectionDomain domain) {
        CodeSource source = domain == null ? null : domain.getCodeSource();
        URL url = source == null ? null : source.getLocation();
        if (url == null || !url.getProtocol().equals("file")) {
            return null;
        }
        String path;
        try {
            path = url.toURI().getPath();
        } catch (URISyntaxException error) {
            path = url.getPath();
        }
        if (path == null || path.endsWith("/") || settings.isInProject(path)) {
            return path;
        }
        if (seenJars.put(path, true) == null) {
            NEW_JARS.add(path);
        }
        return null;
    }

    /** Whether classes of this loader can link to the probe, which instrumented code must do. */
    private boolean seesProbe(ClassLoader loader) {
        Boolean sees = seesProbe.get(loader);
        if (sees == null) {
            // The lookup may load classes, which would call this method recursively.
            seesProbe.put(loader, false);
            try {
                sees = Class.forName(Probe.class.getName(), false, loader) == Probe.class;
            } catch (ClassNotFoundException | LinkageError error) {
                sees = false;
                Tests.report.warn("classes of " + loader.getClass().getName()
                        + " are not recorded, since it hides the boot class path from them");
            }
            seesProbe.put(loader, sees);
        }
        return sees;
    }
}
