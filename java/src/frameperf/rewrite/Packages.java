package frameperf.rewrite;

import java.util.ArrayList;
import java.util.List;

/** The classes that get hooks, by how their names begin. */
final class Packages {
    /** The hooks run on these, and would call themselves. */
    private static final String[] NEVER = {"frameperf/", "java/", "jdk/", "sun/"};

    private final List<String> prefixes = new ArrayList<>();

    /** Takes such as {@code com.example,org.engine.*}, or {@code *} for all. */
    Packages(String commaSeparated) {
        for (String word : commaSeparated.split(",", -1)) {
            String prefix = word.endsWith("*") ? word.substring(0, word.length() - 1) : word;
            if (word.isEmpty() || prefix.contains("*")) {
                throw new IllegalArgumentException(
                        "\"" + word + "\" is not how a class's name begins; give one such as com.example");
            }
            prefixes.add(prefix.replace('.', '/'));
        }
    }

    /** Takes a name as class files spell it, with slashes. */
    boolean include(String className) {
        for (String prefix : NEVER) {
            if (className.startsWith(prefix)) {
                return false;
            }
        }
        for (String prefix : prefixes) {
            if (className.startsWith(prefix)) {
                return true;
            }
        }
        return false;
    }
}
