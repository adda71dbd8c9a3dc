package frameperf.rewrite;

import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.FileSystemException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.Paths;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Queue;

/** {@code java -jar frameperf.jar} hooks jars and class folders ahead of time. */
public final class Main {
    private static final String USAGE = String.join("\n",
            "Adds the hooks with which `frameperf record --time-functions` times methods.",
            "",
            "Usage: java -jar frameperf.jar --packages PREFIX[,...] -o OUTPUT INPUT...",
            "",
            "  INPUT              A jar, or a folder of classes",
            "  --packages PREFIX  Hook the classes whose names begin so, such as com.example",
            "  -o OUTPUT          A jar if it ends in .jar, and otherwise a folder",
            "",
            "The hooked program needs frameperf.jar on its class path. A desktop JVM can instead",
            "hook classes as it loads them: java -javaagent:frameperf.jar=PREFIX ...");

    private Packages packages;
    private Path output;
    private final List<Path> inputs = new ArrayList<>();

    private Main(Queue<String> words) {
        while (!words.isEmpty()) {
            String word = words.remove();
            if (!word.startsWith("-")) {
                inputs.add(Paths.get(word));
            } else if (!word.equals("--packages") && !word.equals("-o")) {
                throw new IllegalArgumentException("there is no option " + word);
            } else if (words.isEmpty()) {
                throw new IllegalArgumentException(word + " needs a value");
            } else if (word.equals("-o")) {
                output = Paths.get(words.remove());
            } else {
                packages = new Packages(words.remove());
            }
        }
        if (packages == null || output == null || inputs.isEmpty()) {
            throw new IllegalArgumentException("give --packages, -o and at least one input");
        }
    }

    /**
     * Exits with 1 on a failure, and with 2 on wrong usage.
     *
     * @param arguments the command line
     */
    public static void main(String[] arguments) {
        List<String> words = Arrays.asList(arguments);
        if (words.contains("--help") || words.contains("-h")) {
            System.out.println(USAGE);
            return;
        }
        Main main;
        try {
            main = new Main(new ArrayDeque<>(words));
        } catch (IllegalArgumentException error) {
            exit(2, error.getMessage() + "\n\n" + USAGE);
            return;
        }
        try {
            main.run();
        } catch (FileSystemException error) {
            // Its message may be no more than the path.
            exit(1, error.getMessage() + " (" + error.getClass().getSimpleName() + ")");
        } catch (IOException | UncheckedIOException | IllegalArgumentException error) {
            exit(1, error.getMessage());
        } catch (OutOfMemoryError error) {
            exit(1, "a file does not fit in memory; give java more with -Xmx");
        }
    }

    private static void exit(int status, String message) {
        System.err.println("frameperf: error: " + message);
        System.exit(status);
    }

    private void run() throws IOException {
        Path target = output.toFile().getCanonicalFile().toPath();
        for (Path input : inputs) {
            if (!Files.isDirectory(input) && !Files.isRegularFile(input)) {
                throw new IOException("there is no jar or folder " + input);
            }
            if (target.startsWith(input.toRealPath())) {
                throw new IOException("the output would change the input " + input + "; give -o another place");
            }
        }
        Rewriter rewriter = new Rewriter(packages);
        try (Output opened = Output.at(output)) {
            Copier copier = new Copier(rewriter, opened);
            for (Path input : inputs) {
                copier.copy(input);
            }
            opened.finish();
            copier.warnOfOmissions();
        }
        if (rewriter.hookedMethods() == 0) {
            Rewriter.warn("no method got new hooks; check --packages");
        }
        System.err.println("frameperf: hooked " + rewriter.hookedMethods() + " methods of "
                + rewriter.hookedClasses() + " classes, into " + output);
    }
}
