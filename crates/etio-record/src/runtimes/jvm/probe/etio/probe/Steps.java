package etio.probe;

import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;

/**
 * Records the calls, lines and values of one test's thread in order, for {@code steps.rs} to read.
 * Instrumented methods call the public methods, and pass their own id as the last argument.
 */
public final class Steps {
    private static final int CALL = 0;
    private static final int LINE = 1;
    private static final int READ = 2;
    private static final int WRITE = 3;
    private static final int RETURN = 4;
    private static final int RAISE = 5;
    private static final int UNWIND = 6;
    private static final int LEAVE = 7;
    /** The limit on values copied, which takes a few seconds to reach. */
    private static final long MAX_WORK = 40_000_000;

    private static volatile Steps current;

    private final Test test;
    private final ValueTable values = new ValueTable();
    private final Map<String, Integer> names = new LinkedHashMap<>();
    private final Map<String, Integer> locations = new LinkedHashMap<>();
    private final List<Frame> frames = new ArrayList<>();
    private final StringBuilder steps = new StringBuilder();
    private int stepsLeft = Tests.settings.maxSteps;
    /** Prevents reentry: reflection on a class may run a class loader of the project. */
    private boolean isBusy;

    private static final class Frame {
        final int method;
        /** The values that the current line has read, by name. */
        final Map<String, Read> read = new LinkedHashMap<>();

        Frame(int method) {
            this.method = method;
        }
    }

    private static final class Read {
        final Object value;
        final int snapshot;

        Read(Object value, int snapshot) {
            this.value = value;
            this.snapshot = snapshot;
        }
    }

    private Steps(Test test) {
        this.test = test;
    }

    static void begin(Test test) {
        if (test.id.equals(Tests.settings.steppedTest)) {
            current = new Steps(test);
        }
    }

    static void end(Test test) {
        Steps ended = current;
        if (ended != null && ended.test == test) {
            current = null;
            Tests.report.send(ended.toJson());
        }
    }

    public static void call(String location, int method) {
        record(CALL, null, location, 0, method);
    }

    public static void line(int line, int method) {
        record(LINE, null, null, line, method);
    }

    public static void read(Object value, String name, int method) {
        record(READ, value, name, 0, method);
    }

    public static void write(Object value, String name, int method) {
        record(WRITE, value, name, 0, method);
    }

    /** Called when a method returns a value. */
    public static void back(Object value, int method) {
        record(RETURN, value, null, 0, method);
    }

    public static void leave(int method) {
        record(LEAVE, null, null, 0, method);
    }

    public static void caught(Object error, int method) {
        record(RAISE, error, null, 0, method);
    }

    public static void thrown(Object error, int method) {
        record(UNWIND, error, null, 0, method);
    }

    private static void record(int kind, Object value, String name, int line, int method) {
        Steps steps = current;
        if (steps == null || steps.test.thread != Thread.currentThread() || steps.isBusy
                || steps.stepsLeft <= 0) {
            return;
        }
        steps.isBusy = true;
        try {
            steps.handle(kind, value, name, line, method);
        } catch (RuntimeException | LinkageError | StackOverflowError error) {
            // Stop recording, and leave the test unaffected.
            steps.stepsLeft = 0;
        } finally {
            steps.isBusy = false;
        }
    }

    private synchronized void handle(int kind, Object value, String name, int line, int method) {
        if (kind == CALL) {
            frames.add(new Frame(method));
            add(CALL, idOf(locations, name), 0);
            return;
        }
        Frame frame = frameOf(method);
        if (frame == null) {
            return;
        }
        if (kind == READ || kind == WRITE) {
            access(kind, frame, name, value);
            return;
        }
        endLine(frame);
        if (kind == LINE || kind == LEAVE) {
            add(kind, line, 0);
        } else {
            add(kind == RETURN ? RETURN : RAISE, values.snapshot(value), 0);
        }
        if (kind == UNWIND) {
            add(UNWIND, 0, 0);
        }
        if (kind != LINE && kind != RAISE) {
            frames.remove(frames.size() - 1);
        }
    }

    private void access(int kind, Frame frame, String name, Object value) {
        if (kind == READ && frame.read.containsKey(name)) {
            return;
        }
        int snapshot = values.snapshot(value);
        add(kind, idOf(names, name), snapshot);
        if (kind == READ) {
            frame.read.put(name, new Read(value, snapshot));
        } else {
            frame.read.remove(name);
        }
    }

    /** Records a write for each object that changed during the line, such as in a library call. */
    private void endLine(Frame frame) {
        for (Map.Entry<String, Read> entry : frame.read.entrySet()) {
            int snapshot = values.snapshot(entry.getValue().value);
            if (snapshot != entry.getValue().snapshot) {
                add(WRITE, idOf(names, entry.getKey()), snapshot);
            }
        }
        frame.read.clear();
    }

    /**
     * The innermost frame of a method. Frames above it belong to constructors that threw, and are
     * popped.
     */
    private Frame frameOf(int method) {
        int depth = frames.size() - 1;
        while (depth >= 0 && frames.get(depth).method != method) {
            depth--;
        }
        while (depth >= 0 && frames.size() > depth + 1) {
            frames.remove(frames.size() - 1);
            add(UNWIND, 0, 0);
        }
        return depth < 0 ? null : frames.get(depth);
    }

    private void add(int kind, int first, int second) {
        steps.append("[" + kind + "," + first + "," + second + "],");
        stepsLeft = values.work > MAX_WORK ? 0 : stepsLeft - 1;
    }

    private static int idOf(Map<String, Integer> ids, String key) {
        ids.putIfAbsent(key, ids.size());
        return ids.get(key);
    }

    private synchronized StringBuilder toJson() {
        StringBuilder json = new StringBuilder("{\"stepped\":{\"is_whole\":").append(stepsLeft > 0);
        json.append(",\"functions\":[")
                .append(String.join(",", locations.keySet()))
                .append("],\"names\":[");
        String comma = "";
        for (String name : names.keySet()) {
            Report.quote(json.append(comma), name);
            comma = ",";
        }
        json.append("],\"values\":[").append(String.join(",", values.entries.keySet()));
        return json.append("],\"steps\":[")
                .append(steps, 0, Math.max(0, steps.length() - 1))
                .append("]}}");
    }
}
