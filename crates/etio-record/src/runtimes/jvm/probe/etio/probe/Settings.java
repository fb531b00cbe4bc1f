package etio.probe;

import java.io.File;
import java.io.IOException;
import java.nio.file.Files;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.NavigableSet;
import java.util.Set;
import java.util.TreeSet;

/** What etio asks for: keys and values, with a zero byte after each. */
final class Settings {
    /** The classes of test runners that etio has hooks for. */
    final Set<String> hooked = new HashSet<>();
    /** Tests, as {@code Class#method} or a whole class. With none, all run. */
    final Set<String> selected = new HashSet<>();
    /** The ids of tests that ended in an earlier launch, and must not run. */
    final NavigableSet<String> skipped = new TreeSet<>();
    private final List<String> roots = new ArrayList<>();
    int mostContexts;
    int singleCalls;
    boolean hasTrials;
    /** The id of the test whose steps are recorded. */
    String stepped;
    int maxSteps;

    Settings(File file) throws IOException {
        String[] words = new String(Files.readAllBytes(file.toPath()), "UTF-8").split("\0");
        for (int at = 0; at + 1 < words.length; at += 2) {
            String value = words[at + 1];
            switch (words[at]) {
                case "hooked":
                    hooked.add(value);
                    break;
                case "test":
                    selected.add(value);
                    break;
                case "skipped":
                    skipped.add(value);
                    break;
                case "root":
                    roots.add(value + "/");
                    break;
                case "single-calls":
                    singleCalls = Integer.parseInt(value);
                    break;
                case "trials":
                    hasTrials = Boolean.parseBoolean(value);
                    break;
                case "stepped":
                    stepped = value;
                    break;
                case "max-steps":
                    maxSteps = Integer.parseInt(value);
                    break;
                case "most-contexts":
                    mostContexts = Integer.parseInt(value);
                    break;
            }
        }
    }

    boolean isInProject(String path) {
        for (String root : roots) {
            if (path.startsWith(root)) {
                return true;
            }
        }
        return false;
    }
}
