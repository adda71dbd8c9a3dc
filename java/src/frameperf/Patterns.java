package frameperf;

/** The argument of --time-functions. It means what record/src/libraries/pattern.rs takes it to. */
final class Patterns {
    private final String[] patterns;

    Patterns(String commaSeparated) {
        patterns = commaSeparated.split(",");
    }

    /** Whether a pattern fits all of the name, or all before its parameters. */
    boolean include(String name) {
        int parameters = name.endsWith(")") ? name.lastIndexOf('(') : -1;
        for (String pattern : patterns) {
            if (fits(pattern, name, name.length())
                    || parameters >= 0 && fits(pattern, name, parameters)) {
                return true;
            }
        }
        return false;
    }

    private static boolean fits(String pattern, String name, int end) {
        int inPattern = 0;
        int inName = 0;
        // After a mismatch, the last star takes one more character.
        int afterStar = -1;
        int starEnd = 0;
        while (inName < end) {
            char wanted = inPattern < pattern.length() ? pattern.charAt(inPattern) : 0;
            if (wanted == '*') {
                afterStar = ++inPattern;
                starEnd = inName;
            } else if (wanted == '?' || wanted == name.charAt(inName)) {
                inPattern++;
                inName++;
            } else if (afterStar >= 0) {
                inPattern = afterStar;
                inName = ++starEnd;
            } else {
                return false;
            }
        }
        while (inPattern < pattern.length() && pattern.charAt(inPattern) == '*') {
            inPattern++;
        }
        return inPattern == pattern.length();
    }
}
