import java.util.concurrent.*;
import java.util.stream.*;

class Newest {
    sealed interface Shape {}
    record Round(Runnable task) implements Shape {}
    record Square() implements Shape {}
    static class Task implements Runnable { public void run() {} }
    static class Answer { void use() {} }
    static class Question implements Callable<Answer> { public Answer call() { return new Answer(); } }
    static class User { void greet() {} }
    static class Item { void use() {} }

    static final ScopedValue<User> USER = ScopedValue.newInstance();

    static void expire(ForkJoinTask<Answer> task) {}

    void main() throws Exception {
        Shape shape = new Round(new Task());
        switch (shape) {
            case Round(Runnable task) -> task.run(); // ~> Task.run
            case Square _ -> {}
        }
        Thread.ofVirtual().start(new Task()).join(); // => Task.run
        try (var pool = Executors.newVirtualThreadPerTaskExecutor()) {
            pool.submit(new Task()); // => Task.run
        }
        ForkJoinPool pool = ForkJoinPool.commonPool();
        pool.schedule(new Task(), 1, TimeUnit.MILLISECONDS); // => Task.run
        pool.schedule(new Question(), 1, TimeUnit.MILLISECONDS).get().use(); // ~> Question.call, Answer.use
        pool.submitWithTimeout(new Question(), 1, TimeUnit.SECONDS, Newest::expire); // ~> Question.call, Newest.expire
        ScopedValue.where(USER, new User()).run(() ->
            USER.get().greet()); // -> User.greet
        Stream.of(new Item()).gather(Gatherers.windowFixed(1)).toList().get(0).get(0).use(); // -> Item.use
    }
}
