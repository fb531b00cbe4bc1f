import static java.util.concurrent.TimeUnit.MILLISECONDS;

import java.util.concurrent.*;

/** JDK 25 runs these on a fork-join pool, and JDK 17 on a thread pool. */
public class Delays {
    static class Answer { void use() {} }

    static void work() {}

    public static void main(String[] arguments) {
        Executor later = CompletableFuture.delayedExecutor(1, MILLISECONDS);
        CompletableFuture.runAsync(Delays::work, later).join(); // ~> Delays.work
        new CompletableFuture<Answer>().completeOnTimeout(new Answer(), 1, MILLISECONDS).join().use(); // -> Answer.use
    }
}
