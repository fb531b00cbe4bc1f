import java.lang.invoke.*;

/** Tests combined method handles, and call sites that hold method handles. */
public class Handles {
    interface Item { void use(); }
    static class Made implements Item { public void use() {} }
    static class Fixed implements Item { public void use() {} }

    static Item make() { return new Made(); }

    static void consume(Item item) {
        item.use(); // -> Made.use
    }

    static void before() {}
    static void after() {}
    static void apart() {}

    public static void main(String[] arguments) throws Throwable {
        MethodHandles.Lookup lookup = MethodHandles.lookup();
        MethodHandle make = lookup.findStatic(Handles.class, "make", MethodType.methodType(Item.class));
        MethodHandle consume = lookup.findStatic(Handles.class, "consume", MethodType.methodType(void.class, Item.class));
        MethodHandles.filterReturnValue(make, consume).invokeExact(); // => Handles.make, Handles.consume

        Item fixed = (Item) MethodHandles.constant(Item.class, new Fixed()).invokeExact();
        fixed.use(); // -> Fixed.use

        MethodType type = MethodType.methodType(void.class);
        CallSite mutable = new MutableCallSite(lookup.findStatic(Handles.class, "before", type));
        CallSite constant = new ConstantCallSite(lookup.findStatic(Handles.class, "apart", type));
        mutable.setTarget(lookup.findStatic(Handles.class, "after", type));
        mutable.dynamicInvoker().invokeExact(); // => Handles.before, Handles.after
        constant.getTarget().invokeExact(); // => Handles.apart
    }
}
