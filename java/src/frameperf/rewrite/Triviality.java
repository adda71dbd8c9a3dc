package frameperf.rewrite;

import java.util.HashSet;
import java.util.Set;

import org.objectweb.asm.Opcodes;
import org.objectweb.asm.tree.AbstractInsnNode;
import org.objectweb.asm.tree.JumpInsnNode;
import org.objectweb.asm.tree.LabelNode;
import org.objectweb.asm.tree.LocalVariableNode;
import org.objectweb.asm.tree.MethodInsnNode;
import org.objectweb.asm.tree.MethodNode;

/** Which methods are not worth hooks: these would take longer than the method itself. */
final class Triviality {
    private static final int MOST_INSTRUCTIONS = 64;

    private Triviality() { }

    static boolean isTrivial(MethodNode method) {
        return method.instructions.size() == 0 || isForwarder(method) || isKotlinInline(method)
                || isShortLeaf(method);
    }

    /** Whether a compiler made it, only to call another. */
    static boolean isForwarder(MethodNode method) {
        boolean isSynthetic = (method.access & Opcodes.ACC_SYNTHETIC) != 0;
        return (method.access & Opcodes.ACC_BRIDGE) != 0
                || isSynthetic && (method.name.startsWith("access$") || method.name.endsWith("$default"));
    }

    /** Kotlin copies such a body into its callers, so counts of the method would miss most calls. */
    private static boolean isKotlinInline(MethodNode method) {
        if (method.localVariables != null) {
            for (LocalVariableNode variable : method.localVariables) {
                if (variable.name.equals("$i$f$" + method.name)) {
                    return true;
                }
            }
        }
        return false;
    }

    private static boolean isShortLeaf(MethodNode method) {
        Set<LabelNode> passed = new HashSet<>();
        int count = 0;
        for (AbstractInsnNode instruction : method.instructions) {
            if (instruction instanceof LabelNode) {
                passed.add((LabelNode) instruction);
            }
            boolean isLoop = instruction instanceof JumpInsnNode
                    && passed.contains(((JumpInsnNode) instruction).label);
            if (isLoop || mayTakeLong(instruction)) {
                return false;
            }
            count += instruction.getOpcode() >= 0 ? 1 : 0;
        }
        return count <= MOST_INSTRUCTIONS && (method.access & Opcodes.ACC_SYNCHRONIZED) == 0;
    }

    private static boolean mayTakeLong(AbstractInsnNode instruction) {
        if (instruction instanceof MethodInsnNode) {
            MethodInsnNode call = (MethodInsnNode) instruction;
            boolean isNullCheck =
                    call.owner.equals("kotlin/jvm/internal/Intrinsics") && call.name.startsWith("check");
            return !isNullCheck && !(call.owner.equals("java/lang/Object") && call.name.equals("<init>"));
        }
        switch (instruction.getOpcode()) {
            case Opcodes.INVOKEDYNAMIC:
            case Opcodes.MONITORENTER:
            case Opcodes.NEWARRAY:
            case Opcodes.ANEWARRAY:
            case Opcodes.MULTIANEWARRAY:
                return true;
            default:
                return false;
        }
    }
}
