package frameperf;

import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.nio.charset.StandardCharsets;

/**
 * The buffer of timed methods, laid out as markers/src/timing.rs and java.rs describe. Each thread
 * has its own tally of each method, so counts are exact without atomic operations.
 */
final class Table {
    static final int SHORTEST = 4;
    static final int CHOICE = 7;

    /** The words of a tally. */
    static final int CALLS = 1;
    static final int RETURNS = 2;
    static final int ELAPSED = 3;
    static final int OVERHEAD = 4;
    static final int LONGEST = 5;
    static final int TINY_CALLS = 6;

    static final int TICKS_PER_NS = 256;
    static final int NO_ROOM = -1;

    private static final int KNOWN = 5;
    private static final int IS_FULL = 6;
    private static final int TALLY_COUNT = 1 << 16;
    private static final int TALLY_WORDS = 8;
    private static final int KEYS = Buffer.WORDS;
    private static final int TALLIES = KEYS + TALLY_COUNT;
    private static final int WORDS = TALLIES + TALLY_COUNT * TALLY_WORDS;
    private static final int CALL_BEGIN = 6;
    private static final int CALL_END = 7;

    /** The last tally, which no recorder reads. */
    static final int SCRATCH = WORDS - TALLY_WORDS;

    /** The patterns of the recorder that launched this program, or null. */
    static final String FIRST_CHOICE = System.getenv("FRAMEPERF_TIME_FUNCTIONS");
    /** Null if there can be none. Then no hook is ever on. */
    static final Buffer BUFFER =
            Buffer.create(WORDS, Buffer.INVITATION != null && FIRST_CHOICE != null);

    private static int known;

    private Table() { }

    /** Returns the first word of a new tally, or {@link #NO_ROOM}. */
    static synchronized int claim(Method method) {
        if (known == TALLY_COUNT - 1 || !storeName(method)) {
            BUFFER.set(IS_FULL, 1);
            return NO_ROOM;
        }
        int tally = TALLIES + known * TALLY_WORDS;
        BUFFER.set(KEYS + known, method.nameOffset);
        BUFFER.set(tally, System.nanoTime());
        BUFFER.publish(KNOWN, ++known);
        return tally;
    }

    private static boolean storeName(Method method) {
        try {
            if (method.nameOffset == 0) {
                byte[] text = method.name.concat("\0").getBytes(StandardCharsets.UTF_8);
                method.nameOffset = BUFFER.append(text);
            }
            return true;
        } catch (IOException error) {
            return false;
        }
    }

    static void writeCall(int tally, long start, long end) {
        int tid = Ids.thread();
        if (tid != 0) {
            int index = (tally - TALLIES) / TALLY_WORDS;
            BUFFER.push(start, CALL_BEGIN, tid, index);
            BUFFER.push(end, CALL_END, tid, index);
        }
    }

    /** What the latest recorder has asked for. */
    static Patterns readPatterns() {
        ByteArrayOutputStream text = new ByteArrayOutputStream();
        for (int at = 8 * Buffer.NAMES; at < 8 * Buffer.RING && BUFFER.getByte(at) != 0; at++) {
            text.write(BUFFER.getByte(at));
        }
        return new Patterns(new String(text.toByteArray(), StandardCharsets.UTF_8));
    }
}
