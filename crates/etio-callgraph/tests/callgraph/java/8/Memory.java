import java.lang.ref.WeakReference;
import java.lang.reflect.Field;
import java.util.Arrays;
import java.util.concurrent.atomic.*;
import sun.misc.Unsafe;

public class Memory implements Cloneable {
    interface Item { void use(); }
    static class A implements Item { public void use() {} }
    static class B implements Item { public void use() {} }

    static final AtomicReferenceFieldUpdater<Memory, Item> FIRST =
            AtomicReferenceFieldUpdater.newUpdater(Memory.class, Item.class, "first");

    volatile Item first, second;

    static void copies() throws Exception {
        Item[] as = {new A()}, bs = {new B()}, copy = new Item[1], other = new Item[1];
        System.arraycopy(as, 0, copy, 0, 1);
        System.arraycopy(bs, 0, other, 0, 1);
        copy[0].use(); // -> A.use
        as.clone()[0].use(); // -> A.use
        bs.clone()[0].use(); // -> B.use
        Arrays.copyOf(as, 1)[0].use(); // -> A.use
        Arrays.copyOfRange(bs, 0, 1)[0].use(); // -> B.use
        Memory original = new Memory();
        original.second = new B();
        ((Memory) original.clone()).second.use(); // -> B.use
    }

    static void handles() throws Exception {
        Memory memory = new Memory();
        memory.second = new B();
        FIRST.set(memory, new A());
        memory.first.use(); // -> A.use
        memory.second.use(); // -> B.use
        AtomicReference<Item> atomic = new AtomicReference<>();
        atomic.compareAndSet(null, new A());
        atomic.get().use(); // -> A.use
        AtomicReferenceArray<Item> array = new AtomicReferenceArray<>(1);
        array.set(0, new B());
        array.get(0).use(); // -> B.use
    }

    static class Cell { Item item; }

    static void unsafe() throws Exception {
        Field field = Unsafe.class.getDeclaredField("theUnsafe");
        field.setAccessible(true);
        Unsafe unsafe = (Unsafe) field.get(null);
        Cell cell = new Cell();
        unsafe.putObject(cell, unsafe.objectFieldOffset(Cell.class.getDeclaredField("item")), new A());
        cell.item.use(); // -> A.use
    }

    static void holders() {
        ThreadLocal<Item> first = ThreadLocal.withInitial(A::new), second = new ThreadLocal<>();
        second.set(new B());
        first.get().use(); // -> A.use
        second.get().use(); // -> B.use
        Item kept = new B();
        new WeakReference<>(kept).get().use(); // -> B.use
    }

    public static void main(String[] arguments) throws Exception {
        copies();
        handles();
        unsafe();
        holders();
    }
}
