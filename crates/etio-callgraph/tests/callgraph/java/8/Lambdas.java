import java.util.*;
import java.util.function.*;
import java.util.stream.*;

public class Lambdas {
    static class A {
        public String toString() { return "a"; }
        boolean isGood() { return true; }
        B next() { return new B(); }
    }

    static class B {
        public String toString() { return "b"; }
        void use() {}
    }

    static void print(Object value) {}

    public static void main(String[] arguments) {
        A captured = new A();
        Supplier<String> lambda = () -> captured.toString(); // -> A.toString
        lambda.get(); // -> lambda
        Supplier<B> bound = captured::next, constructor = B::new;
        bound.get().use(); // -> A.next, B.use
        constructor.get(); // -> B.<init>
        Function<Object, String> library = String::valueOf;
        library.apply(new B()); // => B.toString

        List<A> list = Arrays.asList(captured);
        list.forEach(Lambdas::print); // => Lambdas.print
        list.stream().filter(A::isGood).count(); // => A.isGood
        List<B> mapped = list.stream().map(A::next).collect(Collectors.toList()); // => A.next
        mapped.toString(); // ~> B.toString
        list.parallelStream().map(A::next).forEach(B::use); // => A.next, B.use
        "text".chars().forEach(character -> {}); // => lambda
    }
}
