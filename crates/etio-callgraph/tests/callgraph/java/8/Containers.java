import java.util.*;
import java.util.concurrent.ConcurrentHashMap;

public class Containers {
    interface Item { void use(); }

    static class A implements Item {
        public void use() {}
        public String toString() { return "a"; }
        public int hashCode() { return 1; }
    }

    static class B implements Item {
        public void use() {}
        public String toString() { return "b"; }
        public int hashCode() { return 2; }
    }

    static class Ranked implements Comparable<Ranked> {
        public int compareTo(Ranked other) { return 0; }
    }

    static class Bag extends ArrayList<Item> {}

    static void lists() {
        List<Item> first = new ArrayList<>(), second = new ArrayList<>();
        first.add(new A()); // =>
        second.add(new B());
        first.toString(); // => A.toString
        System.out.println(second); // => B.toString
        first.get(0).use(); // -> A.use
        for (Item item : new LinkedList<>(second)) item.use(); // -> B.use
        first.toArray(new Item[0])[0].use(); // -> A.use
        Collections.unmodifiableList(second).hashCode(); // => B.hashCode
        Arrays.asList(new A()).toString(); // => A.toString
    }

    static void maps() {
        Map<Item, String> first = new HashMap<>(), second = new HashMap<>();
        first.put(new A(), ""); // => A.hashCode
        second.put(new B(), ""); // => B.hashCode
        first.get(new B()); // => B.hashCode
        first.toString(); // => A.toString
        Map<String, Item> values = new ConcurrentHashMap<>(), others = new ConcurrentHashMap<>();
        values.put("", new A());
        others.computeIfAbsent("", key -> new B()); // => lambda
        values.get("").use(); // -> A.use
        others.values().iterator().next().use(); // -> B.use
    }

    static void orders() {
        List<Ranked> ranked = new ArrayList<>(Arrays.asList(new Ranked(), new Ranked()));
        Collections.sort(ranked); // => Ranked.compareTo
        new TreeSet<>(ranked); // => Ranked.compareTo
        List<Item> items = Arrays.asList(new A(), new A());
        items.sort((left, right) -> 0); // => lambda
    }

    static void subclasses() {
        Bag first = new Bag(), second = new Bag();
        first.add(new A());
        second.add(new B());
        first.toString(); // => A.toString
    }

    static void singletons() {
        Optional.<Item>empty().orElse(new A()).use(); // -> A.use
        Optional.<Item>empty().orElse(new B()).use(); // -> B.use
    }

    public static void main(String[] arguments) {
        lists();
        maps();
        orders();
        subclasses();
        singletons();
    }
}
