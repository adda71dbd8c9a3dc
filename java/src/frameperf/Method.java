package frameperf;

/** A hooked method that has run during a recording, and whether the recorder wants it timed. */
final class Method {
    /** Read without a lock: a thread that misses a new entry looks again with one. */
    private static final Method[] BUCKETS = new Method[1 << 15];
    private static Patterns patterns = new Patterns("");
    private static int lastId;

    final String name;
    volatile boolean isChosen;
    /** Counts the methods that were ever chosen, from 1, so that threads can keep short arrays. */
    int id;
    /** Where the buffer's file has the name, or 0. */
    long nameOffset;
    private final Method next;

    private Method(String name, Method next) {
        this.name = name;
        this.next = next;
        // In here, so that no thread can find the method before that is done.
        decide();
    }

    static Method named(String name) {
        Method known = find(name);
        return known != null ? known : meet(name);
    }

    static synchronized void choose(Patterns chosen) {
        patterns = chosen;
        for (Method first : BUCKETS) {
            for (Method method = first; method != null; method = method.next) {
                method.decide();
            }
        }
    }

    private static int bucket(String name) {
        return name.hashCode() & BUCKETS.length - 1;
    }

    private static Method find(String name) {
        Method method = BUCKETS[bucket(name)];
        while (method != null && !method.name.equals(name)) {
            method = method.next;
        }
        return method;
    }

    private static Method meet(String name) {
        long start = System.nanoTime();
        Method method = add(name);
        Timer.current().chargeSince(start);
        return method;
    }

    private static synchronized Method add(String name) {
        Method method = find(name);
        if (method == null) {
            method = new Method(name, BUCKETS[bucket(name)]);
            BUCKETS[bucket(name)] = method;
        }
        return method;
    }

    private void decide() {
        boolean isProbe = name.equals(Costs.PROBE);
        boolean isWanted = !isProbe && patterns.include(name);
        if (isWanted && id == 0) {
            id = ++lastId;
        }
        isChosen = isWanted || isProbe;
    }
}
