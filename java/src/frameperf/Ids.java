package frameperf;

import java.io.FileInputStream;
import java.io.IOException;
import java.io.InputStream;
import java.util.concurrent.atomic.AtomicBoolean;

/** The kernel's ids of this process and its threads, which Java's own are not. */
final class Ids {
    private static final AtomicBoolean HAS_WARNED = new AtomicBoolean();
    private static final ThreadLocal<Integer> THREAD = new ThreadLocal<Integer>() {
        @Override
        protected Integer initialValue() {
            // A virtual thread moves from one of the kernel's to another.
            if (Thread.currentThread().getClass().getName().equals("java.lang.VirtualThread")) {
                return none("virtual threads have no id");
            }
            try {
                return firstNumber("/proc/thread-self/stat");
            } catch (IOException | SecurityException error) {
                return none(error.toString());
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

    private static int none(String reason) {
        if (!HAS_WARNED.getAndSet(true)) {
            System.err.println("frameperf: some threads' frames and sections are lost: " + reason);
        }
        return 0;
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
