package frameperf.rewrite;

import java.lang.instrument.ClassFileTransformer;
import java.lang.instrument.Instrumentation;
import java.security.ProtectionDomain;
import java.util.concurrent.atomic.AtomicBoolean;

import frameperf.Hooks;

/** {@code -javaagent:frameperf.jar=PACKAGE_PREFIX} hooks classes as a desktop JVM loads them. */
public final class Agent implements ClassFileTransformer {
    private final Packages packages;
    private final Rewriter rewriter;
    private final AtomicBoolean hasWarnedOfLoader = new AtomicBoolean();

    private Agent(Packages packages) {
        this.packages = packages;
        rewriter = new Rewriter(packages);
    }

    /**
     * The JVM calls this before {@code main}.
     *
     * @param argument what follows the equals sign
     * @param instrumentation the JVM's
     */
    public static void premain(String argument, Instrumentation instrumentation) {
        try {
            instrumentation.addTransformer(new Agent(new Packages(argument == null ? "" : argument)));
        } catch (IllegalArgumentException error) {
            // An exception would abort the JVM, with a crash report.
            System.err.println("frameperf: error: " + error.getMessage());
            System.err.println("usage: java -javaagent:frameperf.jar=PACKAGE_PREFIX[,...] ...");
            System.exit(2);
        }
        // Sets the hooks up now, and not in the program's first frame.
        Hooks.exit(null);
    }

    @Override
    public byte[] transform(
            ClassLoader loader, String name, Class<?> redefined, ProtectionDomain domain, byte[] bytes) {
        if (name == null || !packages.include(name)) {
            return null;
        }
        String shown = name.replace('/', '.');
        if (!seesHooks(loader)) {
            if (!hasWarnedOfLoader.getAndSet(true)) {
                Rewriter.warn(shown + " and others are not hooked if their class loader cannot see "
                        + "frameperf.jar; add it with -Xbootclasspath/a:");
            }
            return null;
        }
        byte[] hooked = rewriter.rewrite(shown, bytes);
        return hooked == bytes ? null : hooked;
    }

    private static boolean seesHooks(ClassLoader loader) {
        try {
            Class.forName(Hooks.class.getName(), false, loader);
            return true;
        } catch (ClassNotFoundException | LinkageError error) {
            return false;
        }
    }
}
