import java.io.BufferedReader;
import java.io.FileReader;

/** Shows that the rig runs Java: heats a method for the JIT, and says whether its odex is in use. */
public class Probe {
    static int triangle(int n) {
        int sum = 0;
        while (n > 0) sum += n--;
        return sum;
    }

    public static void main(String[] arguments) throws Exception {
        // The pauses let the JIT's thread run on a busy machine.
        for (int round = 0; round < 200; round++) {
            for (int call = 0; call < 500; call++) {
                if (triangle(100) != 5050) throw new AssertionError("ART computes a wrong sum");
            }
            Thread.sleep(10);
        }
        boolean ahead = false;
        try (BufferedReader maps = new BufferedReader(new FileReader("/proc/self/maps"))) {
            for (String line; (line = maps.readLine()) != null; ) {
                ahead |= line.contains(" r-xp ") && line.endsWith("probe.odex");
            }
        }
        System.out.println(System.getProperty("java.vm.name") + (ahead ? ", " : ", not ") + "compiled ahead");
    }
}
