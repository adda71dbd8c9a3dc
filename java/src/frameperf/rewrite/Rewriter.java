package frameperf.rewrite;

import java.nio.ByteBuffer;
import java.util.HashSet;
import java.util.Set;

import org.objectweb.asm.ClassReader;
import org.objectweb.asm.ClassTooLargeException;
import org.objectweb.asm.ClassWriter;
import org.objectweb.asm.MethodTooLargeException;
import org.objectweb.asm.Opcodes;

/** Turns class files into hooked ones. What it cannot hook it leaves as it is, and says so. */
final class Rewriter {
    private static final int MAGIC = 0xcafebabe;
    private static final int VERSION_OFFSET = 6;
    /** ASM refuses versions that it does not know, though the format is the same up to Java 25. */
    private static final int NEWEST_VERSION = 69;

    private final Packages packages;
    private int hookedMethods;
    private int hookedClasses;

    Rewriter(Packages packages) {
        this.packages = packages;
    }

    static void warn(String text) {
        System.err.println("frameperf: warning: " + text);
    }

    synchronized int hookedMethods() {
        return hookedMethods;
    }

    synchronized int hookedClasses() {
        return hookedClasses;
    }

    /** Returns the very same array if nothing changes. {@code place} is for messages. */
    byte[] rewrite(String place, byte[] original) {
        try {
            return rewriteOrThrow(place, original);
        } catch (ClassTooLargeException error) {
            warn(place + " is not hooked: it has no room for more constants");
        } catch (RuntimeException | AssertionError | StackOverflowError | OutOfMemoryError error) {
            // ASM checks little, so damage shows as any of these.
            warn(place + " is not hooked: it is no sound class file");
        }
        return original;
    }

    private byte[] rewriteOrThrow(String place, byte[] original) {
        ByteBuffer readable = ByteBuffer.wrap(original.clone());
        if (readable.getInt(0) != MAGIC) {
            throw new IllegalArgumentException();
        }
        short version = readable.getShort(VERSION_OFFSET);
        readable.putShort(VERSION_OFFSET, (short) Math.min(version, Opcodes.V17));
        ClassReader reader = new ClassReader(readable.array());
        if (!packages.include(reader.getClassName())) {
            return original;
        }
        if (version > NEWEST_VERSION) {
            warn(place + " is not hooked: it is newer than Java 25; compile with --release 25");
            return original;
        }
        byte[] hooked = hook(reader);
        return hooked == null ? original : ByteBuffer.wrap(hooked).putShort(VERSION_OFFSET, version).array();
    }

    /** Returns null if no method gets hooks. */
    private byte[] hook(ClassReader reader) {
        Set<String> tooLarge = new HashSet<>();
        while (true) {
            HookingVisitor visitor = new HookingVisitor(tooLarge);
            reader.accept(visitor, ClassReader.EXPAND_FRAMES);
            // With the reader's constants in their places, attributes that ASM does not know stay valid.
            ClassWriter writer = new ClassWriter(reader, 0);
            visitor.accept(writer);
            try {
                byte[] hooked = visitor.hooked == 0 ? null : writer.toByteArray();
                count(visitor);
                return hooked;
            } catch (MethodTooLargeException error) {
                if (!tooLarge.add(error.getMethodName() + error.getDescriptor())) {
                    throw error;
                }
            }
        }
    }

    private synchronized void count(HookingVisitor visitor) {
        for (String refusal : visitor.refusals) {
            warn(refusal);
        }
        hookedMethods += visitor.hooked;
        hookedClasses += visitor.hooked > 0 ? 1 : 0;
    }
}
