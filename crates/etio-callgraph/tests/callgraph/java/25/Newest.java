import java.util.concurrent.Executors;

class Newest {
    sealed interface Shape {}
    record Round(Runnable task) implements Shape {}
    record Square() implements Shape {}
    static class Task implements Runnable { public void run() {} }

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
    }
}
