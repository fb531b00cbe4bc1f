import java.nio.file.*;
import jdk.internal.org.objectweb.asm.*;
import jdk.internal.org.objectweb.asm.tree.*;

/** Changes a class file in place, with the copy of ASM that JDK 8 has. */
public class Rewriter implements Opcodes {
    static final String TARGETS = "Linked$Targets";

    public static void main(String[] arguments) throws Exception {
        Path path = Paths.get(arguments[0]);
        ClassNode owner = new ClassNode();
        new ClassReader(Files.readAllBytes(path)).accept(owner, 0);
        for (MethodNode method : owner.methods) {
            if (method.name.equals("$deserializeLambda$")) deserializeAsScala(method);
            for (AbstractInsnNode instruction : method.instructions.toArray()) {
                if (instruction instanceof MethodInsnNode && ((MethodInsnNode) instruction).owner.endsWith("$Stubs")) {
                    method.instructions.set(instruction, replacement((MethodInsnNode) instruction));
                }
            }
        }
        ClassWriter writer = new ClassWriter(ClassWriter.COMPUTE_MAXS);
        owner.accept(writer);
        Files.write(path, writer.toByteArray());
    }

    static AbstractInsnNode replacement(MethodInsnNode call) {
        if (call.desc.endsWith("/MethodHandle;")) {
            return new LdcInsnNode(new Handle(H_INVOKESTATIC, TARGETS, call.name, "()V"));
        }
        Handle link = bootstrap("Linker", "link", "[Ljava/lang/Object;");
        return new InvokeDynamicInsnNode(call.name, call.desc, link, 7, Type.getObjectType(TARGETS));
    }

    static void deserializeAsScala(MethodNode method) {
        Handle bootstrap = bootstrap("scala/runtime/LambdaDeserialize", "bootstrap", "[Ljava/lang/invoke/MethodHandle;");
        method.instructions.clear();
        method.visitVarInsn(ALOAD, 0);
        method.visitInvokeDynamicInsn("lambdaDeserialize", method.desc, bootstrap);
        method.visitInsn(ARETURN);
    }

    static Handle bootstrap(String owner, String name, String constants) {
        String site = "Ljava/lang/invoke/MethodHandles$Lookup;Ljava/lang/String;Ljava/lang/invoke/MethodType;";
        return new Handle(H_INVOKESTATIC, owner, name, "(" + site + constants + ")Ljava/lang/invoke/CallSite;");
    }
}
