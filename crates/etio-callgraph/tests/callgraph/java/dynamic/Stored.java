import java.io.*;

/** A serializable lambda, which one program writes and another reads. */
public class Stored {
    interface Task extends Serializable { void run(); }

    static class Captured implements Serializable {
        private void writeObject(ObjectOutputStream out) {}
        private void readObject(ObjectInputStream in) {}
        void use() {}
    }

    static class Writer {
        public static void main(String[] arguments) throws Exception {
            Captured captured = new Captured();
            Task task = () ->
                captured.use(); // -> Captured.use
            try (ObjectOutputStream out = new ObjectOutputStream(new FileOutputStream("task"))) {
                out.writeObject(task); // => Captured.writeObject
            }
        }
    }

    static class Reader {
        public static void main(String[] arguments) throws Exception {
            ObjectInputStream in = new ObjectInputStream(new FileInputStream("task"));
            Task task = (Task) in.readObject(); // => Captured.readObject, Writer.$deserializeLambda$
            task.run(); // -> lambda
        }
    }
}
