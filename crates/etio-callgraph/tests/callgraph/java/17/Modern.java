import java.lang.invoke.*;
import java.util.*;
import java.util.stream.Stream;

public class Modern {
    interface Item { void use(); }

    static class A implements Item {
        public void use() {}
        public String toString() { return "a"; }
        public int hashCode() { return 1; }
        public boolean equals(Object other) { return true; }
    }

    static class B implements Item {
        public void use() {}
        public String toString() { return "b"; }
    }

    record Pair(A part, int number) {} // => A.equals, A.hashCode, A.toString

    static final VarHandle FIRST;

    static {
        try {
            FIRST = MethodHandles.lookup().findVarHandle(Modern.class, "first", Item.class);
        } catch (ReflectiveOperationException exception) {
            throw new AssertionError();
        }
    }

    private Item first, second = new B();

    public static void main(String[] arguments) {
        Pair pair = new Pair(new A(), 1);
        Set.of(pair, new Pair(new A(), 2), 3).toString(); // ~> Pair.hashCode, Pair.toString
        pair.equals(new Pair(new A(), 1));
        List.of(new B()).toString(); // => B.toString
        Map.of("", new A()).get("").use(); // -> A.use
        Stream.of(new B()).toList().get(0).use(); // -> B.use
        Modern modern = new Modern();
        FIRST.compareAndSet(modern, null, new A());
        modern.first.use(); // -> A.use
        modern.second.use(); // -> B.use
    }
}
