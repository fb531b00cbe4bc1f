import java.util.*;
import java.util.stream.*;

/** Tests objects that a library allocates during one call. */
public class Escape {
    static class B { public String toString() { return "b"; } }

    /** The library's list escapes to the application, which adds an element to it. */
    static void filledByTheApplication() {
        Collector<Object, List<Object>, String> collector = Collector.of(
                ArrayList::new, (list, item) -> list.add(new B()), (left, right) -> left, Object::toString);
        Stream.of(1).collect(collector); // ~> B.toString
    }

    public static void main(String[] arguments) {
        filledByTheApplication();
    }
}
