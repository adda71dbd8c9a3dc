package frameperf.rewrite;

import java.util.ArrayList;
import java.util.List;
import java.util.Set;
import java.util.StringJoiner;

import org.objectweb.asm.Opcodes;
import org.objectweb.asm.Type;
import org.objectweb.asm.tree.ClassNode;
import org.objectweb.asm.tree.MethodNode;

/** Reads a class, and gives hooks to each of its methods that is worth timing. */
final class HookingVisitor extends ClassNode {
    /** The methods that should have had hooks, each with the reason why it has none. */
    final List<String> refusals = new ArrayList<>();
    int hooked;
    private final Set<String> tooLarge;

    /** Takes the names and descriptors of the methods that have no room for hooks. */
    HookingVisitor(Set<String> tooLarge) {
        super(Opcodes.ASM9);
        this.tooLarge = tooLarge;
    }

    @Override
    public void visitEnd() {
        boolean hasFrames = (version & 0xffff) >= Opcodes.V1_6;
        for (MethodNode method : methods) {
            MethodHooks hooks = new MethodHooks(method);
            if (Triviality.isTrivial(method) || hooks.arePresent()) {
                continue;
            }
            String shown = nameOf(method);
            if (tooLarge.contains(method.name + method.desc)) {
                refusals.add(shown + " is not hooked: that would take it past 64 KB");
            } else if (hooks.insert(shown, hasFrames)) {
                hooked++;
            } else {
                refusals.add(shown + " is not hooked: it calls `super` in an unusual way");
            }
        }
    }

    /** As samples spell it, and with the parameters where only they tell methods apart. */
    private String nameOf(MethodNode method) {
        String plain = name.replace('/', '.') + "." + method.name;
        if (!isOverloaded(method)) {
            return plain;
        }
        StringJoiner parameters = new StringJoiner(", ", plain + "(", ")");
        for (Type type : Type.getArgumentTypes(method.desc)) {
            String whole = type.getClassName();
            parameters.add(whole.substring(whole.lastIndexOf('.') + 1));
        }
        return parameters.toString();
    }

    private boolean isOverloaded(MethodNode method) {
        for (MethodNode other : methods) {
            if (other != method && other.name.equals(method.name) && !Triviality.isForwarder(other)) {
                return true;
            }
        }
        return false;
    }
}
