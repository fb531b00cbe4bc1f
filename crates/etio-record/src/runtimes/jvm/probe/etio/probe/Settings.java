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

/** The settings that etio writes for this run: keys and values, each followed by a NUL byte. */
final class Settings {
    /** The classes of test runners that etio instruments with hooks. */
    final Set<String> hookedClasses = new HashSet<>();
    /** The tests to run, as {@code Class#method} or a class name. If it is empty, all tests run. */
    final Set<String> selected = new HashSet<>();
    /** The ids of the tests that already finished in an earlier launch, and must not run again. */
    final NavigableSet<String> skipped = new TreeSet<>();
    private final List<String> roots = new ArrayList<>();
    int maxContexts;
    int singleCalls;
    boolean hasMutations;
    /** The id of the test whose steps are recorded. */
    String steppedTest;
    int maxSteps;

    Settings(File file) throws IOException {
        String[] fields = new String(Files.readAllBytes(file.toPath()), "UTF-8").split("\0");
        for (int index = 0; index + 1 < fields.length; index += 2) {
            String value = fields[index + 1];
            switch (fields[index]) {
                case "hooked":
                    hookedClasses.add(value);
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
                    hasMutations = Boolean.parseBoolean(value);
                    break;
                case "stepped":
                    steppedTest = value;
                    break;
                case "max-steps":
                    maxSteps = Integer.parseInt(value);
                    break;
                case "most-contexts":
                    maxContexts = Integer.parseInt(value);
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
