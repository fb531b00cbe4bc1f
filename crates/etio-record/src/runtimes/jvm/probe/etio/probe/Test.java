package etio.probe;

import java.util.ArrayList;
import java.util.IdentityHashMap;
import java.util.List;
import java.util.Map;

/** A test, or the gap between two tests, with the recorders of its threads. */
final class Test {
    /** Null for a gap between tests. */
    final String id;
    final int number;
    final Thread thread = Thread.currentThread();
    volatile boolean hasEnded;
    /** The first failure. If {@code isSkipped} is set, it is only the reason for skipping. */
    Throwable failure;
    boolean isSkipped;
    private final Map<Thread, ThreadRecorder> byThread = new IdentityHashMap<>();
    private final List<ThreadRecorder> recorders = new ArrayList<>();

    Test(String id, int number) {
        this.id = id;
        this.number = number;
    }

    synchronized ThreadRecorder recorderOf(Thread thread) {
        ThreadRecorder recorder = byThread.get(thread);
        if (recorder == null) {
            recorder = new ThreadRecorder(thread, this);
            byThread.put(thread, recorder);
            recorders.add(recorder);
        }
        return recorder;
    }

    synchronized void adopt(List<ThreadRecorder> others) {
        recorders.addAll(others);
    }

    /**
     * Returns the recorders that saw a call, and forgets all of them. A thread that outlives the
     * test then does not keep them in memory.
     */
    synchronized List<ThreadRecorder> takeRecorders() {
        List<ThreadRecorder> used = new ArrayList<>();
        for (ThreadRecorder recorder : recorders) {
            if (!recorder.isEmpty()) {
                used.add(recorder);
            }
        }
        recorders.clear();
        byThread.clear();
        return used;
    }
}
