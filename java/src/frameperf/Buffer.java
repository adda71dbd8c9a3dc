package frameperf;

import java.io.File;
import java.io.IOException;
import java.io.RandomAccessFile;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.nio.channels.FileChannel;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.atomic.AtomicLong;

/**
 * Memory that a recorder reads, laid out as markers/src/layout.rs and java.rs describe.
 *
 * <p>Java can neither make a memfd nor send a descriptor. So this is a deleted file, which the
 * recorder finds among the process's open ones. Nor does every runtime have atomic operations on
 * mapped memory, so whatever threads compete for is counted on the heap and then copied here.
 */
final class Buffer {
    static final int NAMES = 32;
    static final int NAME_COUNT = 2048;
    static final int NAME_WORDS = 16;
    static final int RING = NAMES + NAME_COUNT * NAME_WORDS;
    static final int EVENT_COUNT = 1 << 17;
    static final int WORDS = RING + 2 * EVENT_COUNT;

    /** What the recorder that launched this program has set, or null. */
    static final String INVITATION = System.getenv("FRAMEPERF_MARKERS");

    private static final long MAGIC = 0x314b52414d505246L;
    private static final int PID = 1;
    private static final int CREATED = 2;
    private static final int LEASE = 3;
    private static final int HEAD = 16;
    private static final int LAPSE = 5;
    private static final long MAX_VALUE = (1 << 30) - 1;
    private static final long FIRST_LEASE_NS = 5_000_000_000L;
    /** A recorder looks for new buffers twice a second. */
    private static final long SEARCH_NS = 2_000_000_000L;

    private final RandomAccessFile file;
    private final ByteBuffer memory;
    private final AtomicLong head = new AtomicLong();
    private final AtomicBoolean isPublishing = new AtomicBoolean();
    private final AtomicLong fence = new AtomicLong();
    private volatile boolean hasRoom;
    private volatile boolean isBroken;

    private Buffer(RandomAccessFile file, int words) throws IOException {
        this.file = file;
        file.setLength(8L * words);
        reserve(0, RING);
        // A channel closes itself if its thread has been interrupted.
        boolean wasInterrupted = Thread.interrupted();
        try {
            memory = file.getChannel().map(FileChannel.MapMode.READ_WRITE, 0, 8L * words);
        } finally {
            if (wasInterrupted) {
                Thread.currentThread().interrupt();
            }
        }
        memory.order(ByteOrder.LITTLE_ENDIAN);
    }

    /** Returns null where there can be none, as on other systems than Linux. */
    static Buffer create(int words, boolean isInvited) {
        try {
            int pid = Ids.process();
            Buffer buffer = new Buffer(openDeletedFile(pid), words);
            long now = System.nanoTime();
            buffer.set(PID, pid);
            buffer.set(CREATED, now);
            buffer.set(LEASE, isInvited ? now + FIRST_LEASE_NS : 0);
            buffer.publish(0, MAGIC);
            if (isInvited) {
                buffer.awaitRecorderAtExit(now);
            }
            return buffer;
        } catch (IOException | SecurityException error) {
            if (isInvited) {
                complain(error);
            }
            return null;
        }
    }

    private static RandomAccessFile openDeletedFile(int pid) throws IOException {
        File inMemory = new File("/dev/shm");
        File folder = inMemory.canWrite() ? inMemory : new File(System.getProperty("java.io.tmpdir"));
        File path = new File(folder, "frameperf-markers-" + pid + "-" + System.nanoTime());
        if (!path.createNewFile()) {
            throw new IOException(path + " exists already");
        }
        try {
            return new RandomAccessFile(path, "rw");
        } finally {
            path.delete();
        }
    }

    private static void complain(Exception error) {
        System.err.println("frameperf: markers and timed calls are lost: " + error);
    }

    /** Without this, the buffer of a short program would be gone before the recorder finds it. */
    private void awaitRecorderAtExit(long created) {
        Thread waiter = new Thread("frameperf exit") {
            @Override
            public void run() {
                try {
                    while (get(LEASE) == created + FIRST_LEASE_NS
                            && System.nanoTime() - created < SEARCH_NS) {
                        Thread.sleep(5);
                    }
                } catch (InterruptedException error) {
                    interrupt();
                }
            }
        };
        try {
            Runtime.getRuntime().addShutdownHook(waiter);
        } catch (IllegalStateException isExitingAlready) {
            complain(isExitingAlready);
        }
    }

    /** A store to a page for which the disk has no room would kill the program. */
    private void reserve(int firstWord, int endWord) throws IOException {
        byte[] zeros = new byte[1 << 16];
        file.seek(8L * firstWord);
        for (int left = 8 * (endWord - firstWord); left > 0; left -= zeros.length) {
            file.write(zeros, 0, Math.min(left, zeros.length));
        }
    }

    private synchronized boolean makeRoom() {
        try {
            if (!hasRoom && !isBroken) {
                reserve(RING, memory.capacity() / 8);
                hasRoom = true;
            }
        } catch (IOException error) {
            isBroken = true;
            complain(error);
        }
        return hasRoom;
    }

    /** Whether a recorder wants events. Only then may words from the ring on be written. */
    boolean isLeased() {
        long lease = get(LEASE);
        if (lease == 0 || !hasRoom && !makeRoom()) {
            return false;
        }
        long now = System.nanoTime();
        if (now > lease) {
            set(LEASE, 0);
            push(now, LAPSE, 0, 0);
        }
        return now <= lease;
    }

    long get(int word) {
        return memory.getLong(8 * word);
    }

    void set(int word, long value) {
        memory.putLong(8 * word, value);
    }

    /** Only for a word that no other thread writes. */
    void add(int word, long value) {
        set(word, get(word) + value);
    }

    /** Sets a word so that whoever sees it also sees what this thread wrote before. */
    void publish(int word, long value) {
        fence.incrementAndGet();
        set(word, value);
    }

    byte getByte(int offset) {
        return memory.get(offset);
    }

    void setByte(int offset, byte value) {
        memory.put(offset, value);
    }

    /** Adds bytes to the file, past the mapped part, and returns their offset. */
    synchronized long append(byte[] bytes) throws IOException {
        long end = file.length();
        file.seek(end);
        file.write(bytes);
        return end;
    }

    void push(long time, int kind, int tid, long value) {
        long index = head.getAndIncrement();
        long lap = (index / EVENT_COUNT | 0x80) << 56;
        int slot = RING + 2 * (int) (index % EVENT_COUNT);
        set(slot, lap | time << 8 >>> 8);
        set(slot + 1, lap | (long) kind << 52 | (long) tid << 30 | Math.min(value, MAX_VALUE));
        // One thread at a time copies the count, or it could run backwards. That thread looks again
        // when it is done, so the others need not wait.
        long published = -1;
        while (published != head.get() && isPublishing.compareAndSet(false, true)) {
            try {
                published = head.get();
                set(HEAD, published);
            } finally {
                isPublishing.set(false);
            }
        }
    }
}
