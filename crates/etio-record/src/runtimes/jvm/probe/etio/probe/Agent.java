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
 * Hands each class of the project to etio as it loads, and takes it back with probes in it.
 *
 * <p>The probe is on the boot class path and runs on Java 8. It has no lambdas, which are slow to
 * start.
 */
public final class Agent implements ClassFileTransformer {
    /** Libraries that have not been reported yet. */
    static final List<String> NEW_JARS = Collections.synchronizedList(new ArrayList<String>());

    private final Map<String, Boolean> seenJars = Collections.synchronizedMap(new HashMap<String, Boolean>());
    private final Settings settings;
    private final Map<ClassLoader, Boolean> seesProbe =
            Collections.synchronizedMap(new WeakHashMap<ClassLoader, Boolean>());
    private final Desk desk;

    private Agent(Settings settings, Desk desk) {
        this.settings = settings;
        this.desk = desk;
    }

    public static void premain(String directory, Instrumentation instrumentation) {
        try {
            Settings settings = new Settings(new File(directory, "jvm-settings"));
            Desk desk = new Desk(new File(directory));
            Tests.open(settings, new Report(new File(directory, "events/" + desk.process + ".jsonl")));
            Trials.open(instrumentation, desk);
            // Such a transformer comes after JaCoCo's, which knows a class by its original bytes.
            instrumentation.addTransformer(new Agent(settings, desk), true);
        } catch (IOException gone) {
            // A daemon may start this JVM long after the recording has ended.
        }
    }

    @Override
    public byte[] transform(
            ClassLoader loader, String name, Class<?> old, ProtectionDomain domain, byte[] bytes) {
        if (loader == null || name == null) {
            return null;
        }
        if (old != null && old == Trials.changed) {
            return Trials.changedBytes;
        }
        String place = settings.hooked.contains(name) ? "" : placeOf(domain);
        if (place == null) {
            return null;
        }
        try {
            return seesProbe(loader) ? desk.rewrite(name, place, bytes) : null;
        } catch (IOException gone) {
            return null;
        }
    }

    /** The directory or jar that a class comes from, unless that is a library's jar. */
    private String placeOf(ProtectionDomain domain) {
        CodeSource source = domain == null ? null : domain.getCodeSource();
        URL url = source == null ? null : source.getLocation();
        if (url == null || !url.getProtocol().equals("file")) {
            return null;
        }
        String path;
        try {
            path = url.toURI().getPath();
        } catch (URISyntaxException unescaped) {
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

    private boolean seesProbe(ClassLoader loader) {
        Boolean sees = seesProbe.get(loader);
        if (sees == null) {
            // Looking may load classes, and those come here in turn.
            seesProbe.put(loader, false);
            try {
                sees = Class.forName(Probe.class.getName(), false, loader) == Probe.class;
            } catch (ClassNotFoundException | LinkageError hidden) {
                sees = false;
                Tests.report.warn("classes of " + loader.getClass().getName()
                        + " are not recorded, since it hides the boot class path from them");
            }
            seesProbe.put(loader, sees);
        }
        return sees;
    }
}
