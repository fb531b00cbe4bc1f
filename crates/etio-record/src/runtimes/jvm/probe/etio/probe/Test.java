package etio.probe;

import java.util.ArrayList;
import java.util.IdentityHashMap;
import java.util.List;
import java.util.Map;

/** A test, or a stretch between two. */
final class Test {
    /** Null for a stretch. */
    final String id;
    final int number;
    final Thread thread = Thread.currentThread();
    volatile boolean isOver;
    /** The first thing that went wrong, and whether it only means that the test does not apply. */
    Throwable failure;
    boolean isSkipped;
    private final Map<Thread, Cursor> byThread = new IdentityHashMap<>();
    private final List<Cursor> cursors = new ArrayList<>();

    Test(String id, int number) {
        this.id = id;
        this.number = number;
    }

    synchronized Cursor cursorOf(Thread thread) {
        Cursor cursor = byThread.get(thread);
        if (cursor == null) {
            cursor = new Cursor(thread, this);
            byThread.put(thread, cursor);
            cursors.add(cursor);
        }
        return cursor;
    }

    synchronized void adopt(List<Cursor> others) {
        cursors.addAll(others);
    }

    /** Hands over those that saw a call. Threads that outlive the test do not keep them alive. */
    synchronized List<Cursor> cursors() {
        List<Cursor> used = new ArrayList<>();
        for (Cursor cursor : cursors) {
            if (!cursor.isEmpty()) {
                used.add(cursor);
            }
        }
        cursors.clear();
        byThread.clear();
        return used;
    }
}
