import java.util.concurrent.*;

public class Threads {
    static class Task implements Runnable { public void run() {} }
    static class Other implements Runnable { public void run() {} }
    static class Worker extends Thread { public void run() {} }
    static class Answer { void use() {} }
    static class Question implements Callable<Answer> { public Answer call() { return new Answer(); } }
    static class Part extends RecursiveTask<Answer> { protected Answer compute() { return new Answer(); } }

    static Answer supply() { return new Answer(); }

    public static void main(String[] arguments) throws Exception {
        Thread first = new Thread(new Task()), second = new Thread(new Other(), "other"); // =>
        first.start(); // => Task.run
        second.start(); // => Other.run
        new Worker().start(); // => Worker.run
        Runtime.getRuntime().addShutdownHook(new Thread(new Task())); // => Task.run

        ExecutorService pool = Executors.newFixedThreadPool(1);
        pool.execute(new Task()); // => Task.run
        pool.submit(new Other()); // => Other.run
        Future<Answer> future = pool.submit(new Question()); // => Question.call
        future.get().use(); // -> Answer.use
        pool.shutdown(); // =>
        ScheduledExecutorService timer = Executors.newSingleThreadScheduledExecutor();
        timer.schedule(new Task(), 1, TimeUnit.MILLISECONDS).get(); // => Task.run
        timer.shutdown();

        Answer answer = ForkJoinPool.commonPool().invoke(new Part()); // => Part.compute
        answer.use(); // -> Answer.use
        CompletableFuture<Answer> later = CompletableFuture.supplyAsync(Threads::supply); // ~> Threads.supply
        later.thenAccept(Answer::use).join(); // ~> Answer.use
    }
}
