import java.lang.invoke.*;

/** The run-time library of a language. It links a call to the static method of its name. */
public class Linker {
    public static CallSite link(MethodHandles.Lookup lookup, String name, MethodType type, Object... constants)
            throws Exception {
        return new ConstantCallSite(lookup.findStatic((Class<?>) constants[1], name, type));
    }
}
