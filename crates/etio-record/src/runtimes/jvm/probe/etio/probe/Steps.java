package etio.probe;

import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;

/**
 * The steps of one test on its own thread, as {@code steps.rs} reads them. The rewritten methods call
 * the public ones, each with its own number last.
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
    /** So many values take a few seconds to copy. */
    private static final long MAX_WORK = 40_000_000;

    private static volatile Steps current;

    private final Test test;
    private final Values values = new Values();
    private final Map<String, Integer> names = new LinkedHashMap<>();
    private final Map<String, Integer> places = new LinkedHashMap<>();
    private final List<Frame> frames = new ArrayList<>();
    private final StringBuilder steps = new StringBuilder();
    private int room = Tests.settings.maxSteps;
    /** To look at a class may have the project's own loader load another. */
    private boolean isBusy;

    private static final class Frame {
        final int method;
        /** The objects that its current line has read, by their names. */
        final Map<String, Read> read = new LinkedHashMap<>();

        Frame(int method) {
            this.method = method;
        }
    }

    private static final class Read {
        final Object value;
        final int copy;

        Read(Object value, int copy) {
            this.value = value;
            this.copy = copy;
        }
    }

    private Steps(Test test) {
        this.test = test;
    }

    static void begin(Test test) {
        if (test.id.equals(Tests.settings.stepped)) {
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

    public static void call(String place, int method) {
        record(CALL, null, place, 0, method);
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
        if (steps == null || steps.test.thread != Thread.currentThread() || steps.isBusy || steps.room <= 0) {
            return;
        }
        steps.isBusy = true;
        try {
            steps.take(kind, value, name, line, method);
        } catch (RuntimeException | LinkageError | StackOverflowError problem) {
            // The test must not notice.
            steps.room = 0;
        } finally {
            steps.isBusy = false;
        }
    }

    private synchronized void take(int kind, Object value, String name, int line, int method) {
        if (kind == CALL) {
            frames.add(new Frame(method));
            add(CALL, numberOf(places, name), 0);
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
            add(kind == RETURN ? RETURN : RAISE, values.copy(value), 0);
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
        int copy = values.copy(value);
        add(kind, numberOf(names, name), copy);
        if (kind == READ) {
            frame.read.put(name, new Read(value, copy));
        } else {
            frame.read.remove(name);
        }
    }

    /** A library may have changed an object that the line gave it. */
    private void endLine(Frame frame) {
        for (Map.Entry<String, Read> entry : frame.read.entrySet()) {
            int copy = values.copy(entry.getValue().value);
            if (copy != entry.getValue().copy) {
                add(WRITE, numberOf(names, entry.getKey()), copy);
            }
        }
        frame.read.clear();
    }

    /** The innermost one. Those within it are of constructors that an exception has ended. */
    private Frame frameOf(int method) {
        int place = frames.size() - 1;
        while (place >= 0 && frames.get(place).method != method) {
            place--;
        }
        while (place >= 0 && frames.size() > place + 1) {
            frames.remove(frames.size() - 1);
            add(UNWIND, 0, 0);
        }
        return place < 0 ? null : frames.get(place);
    }

    private void add(int kind, int first, int second) {
        steps.append("[" + kind + "," + first + "," + second + "],");
        room = values.work > MAX_WORK ? 0 : room - 1;
    }

    private static int numberOf(Map<String, Integer> numbers, String key) {
        numbers.putIfAbsent(key, numbers.size());
        return numbers.get(key);
    }

    private synchronized StringBuilder toJson() {
        StringBuilder json = new StringBuilder("{\"stepped\":{\"is_whole\":").append(room > 0);
        json.append(",\"functions\":[").append(String.join(",", places.keySet())).append("],\"names\":[");
        String comma = "";
        for (String name : names.keySet()) {
            Report.quote(json.append(comma), name);
            comma = ",";
        }
        json.append("],\"values\":[").append(String.join(",", values.entries.keySet()));
        return json.append("],\"steps\":[").append(steps, 0, Math.max(0, steps.length() - 1)).append("]}}");
    }
}
