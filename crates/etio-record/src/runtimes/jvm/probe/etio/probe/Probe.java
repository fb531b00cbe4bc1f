package etio.probe;

import java.util.Collections;

/** The methods that instrumented code calls to get the recorder of its thread. */
public final class Probe {
    private static final ThreadLocal<ThreadState> THREAD_STATES =
            new InheritableThreadLocal<ThreadState>() {
                @Override
                protected ThreadState initialValue() {
                    return new ThreadState(null);
                }

                @Override
                protected ThreadState childValue(ThreadState parent) {
                    return new ThreadState(parent.test);
                }
            };
    private static final ThreadRecorder NONE = new ThreadRecorder(null, null);

    /**
     * The recorder of the thread that began the newest test. That thread usually does all the work,
     * and this field saves it the thread-local lookup.
     */
    private static ThreadRecorder cached = NONE;

    /** The state of one thread. */
    static final class ThreadState {
        /** The test that the thread runs, or the test that started the thread. */
        Test test;
        ThreadRecorder recorder = NONE;

        ThreadState(Test test) {
            this.test = test;
        }
    }

    private Probe() {}

    public static ThreadRecorder recorder() {
        ThreadRecorder recorder = cached;
        return recorder.thread == Thread.currentThread() ? recorder : lookUp();
    }

    private static ThreadRecorder lookUp() {
        ThreadState state = THREAD_STATES.get();
        ThreadRecorder recorder = state.recorder;
        if (recorder.outer != null) {
            return recorder;
        }
        Test test = Tests.effectiveTest(state.test);
        if (recorder.test != test) {
            recorder = test.recorderOf(Thread.currentThread());
            state.recorder = recorder;
        }
        return recorder;
    }

    /**
     * Starts a separate recorder for a class initializer. It runs only once, but it affects every
     * test that uses the class.
     */
    public static ThreadRecorder beginLoad() {
        ThreadRecorder recorder = new ThreadRecorder(Thread.currentThread(), null);
        ThreadState state = THREAD_STATES.get();
        recorder.outer = state.recorder;
        replace(state, recorder);
        return recorder;
    }

    public static void endLoad(ThreadRecorder recorder) {
        replace(THREAD_STATES.get(), recorder.outer);
        Tests.report.shared("loaded", "", Collections.singletonList(recorder));
    }

    private static void replace(ThreadState state, ThreadRecorder recorder) {
        state.recorder = recorder;
        if (cached.thread == Thread.currentThread()) {
            cached = NONE;
        }
        if (recorder.test != null && recorder.test == state.test && recorder.test == Tests.newest) {
            cached = recorder;
        }
    }

    static Test testOfThread() {
        return THREAD_STATES.get().test;
    }

    /** Attributes this thread, and the threads that it starts from now on, to the test. */
    static void assignThreadTo(Test test) {
        ThreadState state = THREAD_STATES.get();
        state.test = test;
        replace(state, test.recorderOf(Thread.currentThread()));
    }

    /** Clears the cached recorder if it belongs to this test. Any thread may call this. */
    static void release(Test test) {
        if (cached.test == test) {
            cached = NONE;
        }
    }
}
