package frameperf;

import java.nio.charset.StandardCharsets;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;

/**
 * Marks frames and sections for the frameperf profiler. Without a recorder, nothing is written.
 *
 * <pre>
 * Markers.frameBegin(16_666_667);
 * try (Markers.Section section = Markers.section("physics")) {
 *     step();
 * }
 * Markers.frameEnd();
 * </pre>
 */
public final class Markers {
    private static final int FRAME_BEGIN = 1;
    private static final int FRAME_END = 2;
    private static final int SECTION_BEGIN = 3;
    private static final int SECTION_END = 4;
    private static final int NAMES_USED = 17;
    private static final int NAME_BYTES = 8 * (Buffer.NAME_WORDS - 1) - 1;
    private static final int UNNAMED = Buffer.NAME_COUNT + 1;

    private static final Map<String, Integer> IDS = new ConcurrentHashMap<>();
    private static final Section SECTION = new Section();
    private static final Buffer BUFFER = Buffer.create(Buffer.WORDS, Buffer.INVITATION != null);

    private Markers() { }

    /** Ends a section when it is closed, by Java's {@code try} or Kotlin's {@code use}. */
    public static final class Section implements java.io.Closeable {
        private Section() { }

        @Override
        public void close() {
            sectionEnd();
        }
    }

    /**
     * Begins a frame on this thread, and ends the one before if it is still open.
     *
     * @param budgetNanos how long the frame may take, up to about a second, or 0
     */
    public static void frameBegin(long budgetNanos) {
        if (isRecorded()) {
            write(FRAME_BEGIN, Math.max(budgetNanos, 0));
        }
    }

    /** Ends this thread's frame. */
    public static void frameEnd() {
        if (isRecorded()) {
            write(FRAME_END, 0);
        }
    }

    /**
     * Begins a section on this thread.
     *
     * @param name is cut to 119 bytes
     */
    public static void sectionBegin(String name) {
        if (isRecorded()) {
            write(SECTION_BEGIN, idOf(name));
        }
    }

    /** Ends this thread's innermost section. */
    public static void sectionEnd() {
        if (isRecorded()) {
            write(SECTION_END, 0);
        }
    }

    /**
     * Begins a section on this thread.
     *
     * @param name is cut to 119 bytes
     * @return what ends the section when it is closed
     */
    public static Section section(String name) {
        sectionBegin(name);
        return SECTION;
    }

    private static boolean isRecorded() {
        return BUFFER != null && BUFFER.isLeased();
    }

    private static void write(int kind, long value) {
        int tid = Ids.thread();
        if (tid != 0) {
            BUFFER.push(System.nanoTime(), kind, tid, value);
        }
    }

    private static int idOf(String name) {
        if (name == null) {
            return UNNAMED;
        }
        Integer id = IDS.get(name);
        return id != null ? id : add(name);
    }

    private static int add(String name) {
        synchronized (IDS) {
            Integer known = IDS.get(name);
            if (known != null || IDS.size() == Buffer.NAME_COUNT) {
                return known != null ? known : UNNAMED;
            }
            int entry = Buffer.NAMES + IDS.size() * Buffer.NAME_WORDS;
            byte[] text = name.getBytes(StandardCharsets.UTF_8);
            for (int at = 0; at < Math.min(text.length, NAME_BYTES); at++) {
                BUFFER.setByte(8 * (entry + 1) + at, text[at]);
            }
            int id = IDS.size() + 1;
            BUFFER.set(entry, id);
            BUFFER.publish(NAMES_USED, id);
            IDS.put(name, id);
            return id;
        }
    }
}
