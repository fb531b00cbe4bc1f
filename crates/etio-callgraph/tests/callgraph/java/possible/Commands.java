package commands;

public class Commands {
    public static class Base {
        public void stop() {} // reflection
    }

    public static class Shell extends Base {
        public void start() {} // reflection
        void hidden() {} // dead
    }

    public static class Other {
        public void start() {} // dead
    }

    static void run(Base target, String name) throws Exception {
        target.getClass().getMethod(name.trim()).invoke(target);
    }

    public static void main(String[] words) throws Exception {
        new Other();
        run(new Shell(), words[0]);
    }
}
