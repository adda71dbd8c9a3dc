package frameperf.rewrite;

import java.util.ArrayList;
import java.util.List;

import org.objectweb.asm.Opcodes;
import org.objectweb.asm.tree.AbstractInsnNode;
import org.objectweb.asm.tree.FrameNode;
import org.objectweb.asm.tree.InsnList;
import org.objectweb.asm.tree.InsnNode;
import org.objectweb.asm.tree.LabelNode;
import org.objectweb.asm.tree.LdcInsnNode;
import org.objectweb.asm.tree.MethodInsnNode;
import org.objectweb.asm.tree.MethodNode;
import org.objectweb.asm.tree.TryCatchBlockNode;
import org.objectweb.asm.tree.VarInsnNode;

/**
 * Wraps one method's body in hooks.
 *
 * <pre>
 * Object call = Hooks.enter("com.example.Feed.bind");
 * try { BODY } finally { Hooks.exit(call); }
 * </pre>
 *
 * <p>The stack map frames are edited and not computed anew, which would need all the program's
 * classes at hand.
 */
final class MethodHooks {
    private static final String HOOKS = "frameperf/Hooks";

    private final MethodNode method;
    /** The local variable that holds the call. */
    private final int variable;

    MethodHooks(MethodNode method) {
        this.method = method;
        variable = method.maxLocals;
    }

    boolean arePresent() {
        for (AbstractInsnNode instruction : method.instructions) {
            if (instruction instanceof MethodInsnNode
                    && ((MethodInsnNode) instruction).owner.equals(HOOKS)) {
                return true;
            }
        }
        return false;
    }

    /** Returns false, with nothing changed, for a constructor that has no one place to begin. */
    boolean insert(String name, boolean hasFrames) {
        LabelNode start = new LabelNode();
        InsnList entry = new InsnList();
        entry.add(new LdcInsnNode(name));
        entry.add(callOf("enter", "(Ljava/lang/String;)Ljava/lang/Object;"));
        entry.add(new VarInsnNode(Opcodes.ASTORE, variable));
        entry.add(start);
        if (method.name.equals("<init>")) {
            // Verifiers allow no handler that covers both sides of the call of `super`.
            AbstractInsnNode superCall = findSuperCall();
            if (superCall == null) {
                return false;
            }
            method.instructions.insert(superCall, entry);
        } else {
            method.instructions.insert(entry);
        }

        for (AbstractInsnNode at = start; at != null; at = at.getNext()) {
            if (at instanceof FrameNode) {
                ((FrameNode) at).local = withVariable(((FrameNode) at).local);
            } else if (isReturn(at)) {
                method.instructions.insertBefore(at, exit());
            }
        }
        addHandler(start, hasFrames);
        method.maxLocals++;
        method.maxStack = Math.max(method.maxStack + 1, 2);
        return true;
    }

    /** It comes last in the table, so it gets only what the method's own handlers let through. */
    private void addHandler(LabelNode start, boolean hasFrames) {
        LabelNode handler = new LabelNode();
        method.instructions.add(handler);
        if (hasFrames) {
            Object[] locals = withVariable(new ArrayList<>()).toArray();
            Object[] stack = {"java/lang/Throwable"};
            method.instructions.add(new FrameNode(Opcodes.F_NEW, locals.length, locals, 1, stack));
        }
        method.instructions.add(exit());
        method.instructions.add(new InsnNode(Opcodes.ATHROW));
        method.tryCatchBlocks.add(new TryCatchBlockNode(start, handler, handler, null));
    }

    /** The call of {@code super} or {@code this}, if it parts the code into a before and an after. */
    private AbstractInsnNode findSuperCall() {
        AbstractInsnNode found = null;
        int unconstructed = 0;
        for (AbstractInsnNode at : method.instructions) {
            if (at.getOpcode() == Opcodes.NEW) {
                unconstructed++;
            } else if (at instanceof MethodInsnNode && ((MethodInsnNode) at).name.equals("<init>")) {
                if (unconstructed > 0) {
                    unconstructed--;
                } else if (found == null) {
                    found = at;
                } else {
                    return null;
                }
            } else if (at instanceof FrameNode) {
                boolean isBefore = ((FrameNode) at).local.contains(Opcodes.UNINITIALIZED_THIS);
                if (isBefore != (found == null)) {
                    return null;
                }
            } else if (isReturn(at) && found == null) {
                return null;
            }
        }
        return found;
    }

    private List<Object> withVariable(List<Object> locals) {
        List<Object> longer = new ArrayList<>(locals);
        int slots = 0;
        for (Object type : locals) {
            slots += Opcodes.LONG.equals(type) || Opcodes.DOUBLE.equals(type) ? 2 : 1;
        }
        for (; slots < variable; slots++) {
            longer.add(Opcodes.TOP);
        }
        longer.add("java/lang/Object");
        return longer;
    }

    private InsnList exit() {
        InsnList exit = new InsnList();
        exit.add(new VarInsnNode(Opcodes.ALOAD, variable));
        exit.add(callOf("exit", "(Ljava/lang/Object;)V"));
        return exit;
    }

    private static MethodInsnNode callOf(String hook, String descriptor) {
        return new MethodInsnNode(Opcodes.INVOKESTATIC, HOOKS, hook, descriptor, false);
    }

    private static boolean isReturn(AbstractInsnNode instruction) {
        return instruction.getOpcode() >= Opcodes.IRETURN && instruction.getOpcode() <= Opcodes.RETURN;
    }
}
