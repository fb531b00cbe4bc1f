import java.util.concurrent.*;

public class Handlers {
    static class Own implements Thread.UncaughtExceptionHandler { public void uncaughtException(Thread it, Throwable what) {} }
    static class Last implements Thread.UncaughtExceptionHandler { public void uncaughtException(Thread it, Throwable what) {} }
    static class Heir extends InheritableThreadLocal<String> { protected String childValue(String it) { return it; } }

    static class Job implements Runnable, Comparable<Job> {
        public void run() {}
        public int compareTo(Job other) { return 0; }
    }

    public static void main(String[] arguments) {
        Thread.setDefaultUncaughtExceptionHandler(new Last()); // => Last.uncaughtException
        new Heir().set(""); // => Heir.childValue
        Thread thread = new Thread();
        thread.setUncaughtExceptionHandler(new Own());
        thread.start(); // => Own.uncaughtException, Last.uncaughtException
        ExecutorService pool = new ThreadPoolExecutor(1, 1, 0, TimeUnit.SECONDS, new PriorityBlockingQueue<>());
        pool.execute(new Job()); // ~> Job.run, Job.compareTo
        pool.shutdown();
    }
}
