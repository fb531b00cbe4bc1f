package etio.probe;

import java.util.Collections;

/** What the rewritten methods call to find their thread's cursor. */
public final class Probe {
    private static final ThreadLocal<Strand> STRANDS = new InheritableThreadLocal<Strand>() {
        @Override
        protected Strand initialValue() {
            return new Strand(null);
        }

        @Override
        protected Strand childValue(Strand parent) {
            return new Strand(parent.test);
        }
    };
    private static final Cursor NOBODY = new Cursor(null, null);

    /** That of the thread that began the newest test, which mostly does all the work. */
    private static Cursor favoured = NOBODY;

    /** One thread. */
    static final class Strand {
        /** The test that it runs, or that started it. */
        Test test;
        Cursor cursor = NOBODY;

        Strand(Test test) {
            this.test = test;
        }
    }

    private Probe() {}

    public static Cursor cursor() {
        Cursor cursor = favoured;
        return cursor.thread == Thread.currentThread() ? cursor : lookUp();
    }

    private static Cursor lookUp() {
        Strand strand = STRANDS.get();
        Cursor cursor = strand.cursor;
        if (cursor.outer != null) {
            return cursor;
        }
        Test test = Tests.servedBy(strand.test);
        if (cursor.test != test) {
            cursor = strand.cursor = test.cursorOf(Thread.currentThread());
        }
        return cursor;
    }

    /** A class is initialized once, for every test that uses it, so that goes on a tree of its own. */
    public static Cursor beginLoad() {
        Cursor cursor = new Cursor(Thread.currentThread(), null);
        Strand strand = STRANDS.get();
        cursor.outer = strand.cursor;
        replace(strand, cursor);
        return cursor;
    }

    public static void endLoad(Cursor cursor) {
        replace(STRANDS.get(), cursor.outer);
        Tests.report.shared("loaded", "", Collections.singletonList(cursor));
    }

    private static void replace(Strand strand, Cursor cursor) {
        strand.cursor = cursor;
        if (favoured.thread == Thread.currentThread()) {
            favoured = NOBODY;
        }
        if (cursor.test != null && cursor.test == strand.test && cursor.test == Tests.newest) {
            favoured = cursor;
        }
    }

    static Test testOfThread() {
        return STRANDS.get().test;
    }

    /** From now on this thread, and those that it starts, serve the test. */
    static void serve(Test test) {
        Strand strand = STRANDS.get();
        strand.test = test;
        replace(strand, test.cursorOf(Thread.currentThread()));
    }

    /** Any thread may end a test. */
    static void release(Test test) {
        if (favoured.test == test) {
            favoured = NOBODY;
        }
    }
}
