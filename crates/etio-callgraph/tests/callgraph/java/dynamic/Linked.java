import java.lang.invoke.MethodHandle;

/** `Rewriter` replaces the calls of `Stubs` with instructions that no Java compiler emits. */
public class Linked {
    public interface Item { void use(); }
    public static class Passed implements Item { public void use() {} }
    public static class Returned implements Item { public void use() {} }

    public static class Targets {
        public static Item exchange(Item item) {
            item.use(); // -> Passed.use
            return new Returned();
        }

        public static void other() {}
        public static void loaded() {}
    }

    static class Stubs {
        static native Item exchange(Item item);
        static native void other();
        static native MethodHandle loaded();
    }

    public static void main(String[] arguments) throws Throwable {
        Item item = Stubs.exchange(new Passed()); // => Targets.exchange
        item.use(); // -> Returned.use
        Stubs.other(); // => Targets.other
        Stubs.loaded().invokeExact(); // => Targets.loaded
    }
}
