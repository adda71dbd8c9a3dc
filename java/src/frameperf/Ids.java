package frameperf;

import java.io.FileInputStream;
import java.io.IOException;
import java.io.InputStream;

/** The kernel's ids of this process and its threads, which Java's own are not. */
final class Ids {
    private static final ThreadLocal<Integer> THREAD = new ThreadLocal<Integer>() {
        @Override
        protected Integer initialValue() {
            // A virtual thread moves from one of the kernel's to another.
            if (Thread.currentThread().getClass().getName().equals("java.lang.VirtualThread")) {
                return 0;
            }
            try {
                return firstNumber("/proc/thread-self/stat");
            } catch (IOException | SecurityException error) {
                System.err.println("frameperf: a thread's frames and sections are lost: " + error);
                return 0;
            }
        }
    };

    private Ids() { }

    static int process() throws IOException {
        return firstNumber("/proc/self/stat");
    }

    /** Returns 0 if the current thread has none. */
    static int thread() {
        return THREAD.get();
    }

    private static int firstNumber(String path) throws IOException {
        byte[] text = new byte[16];
        try (InputStream input = new FileInputStream(path)) {
            int length = input.read(text);
            int number = 0;
            for (int at = 0; at < length && text[at] != ' '; at++) {
                number = 10 * number + text[at] - '0';
            }
            return number;
        }
    }
}
