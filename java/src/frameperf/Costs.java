package frameperf;

import java.util.Arrays;

/**
 * What the hooks of a timed call cost, in ticks.
 *
 * <p>That falls tenfold or more as the runtime compiles them. So it is not measured once, but again
 * and again by the threads that are timed, on a method that does nothing.
 */
final class Costs {
    /** That method's name, which no class can have. Its id is 0. */
    static final String PROBE = "[probe]";

    /** The part that lies between a call's two readings of the clock. */
    static int inside;
    /** All of it, as the callers see it. */
    static int whole;

    private static final int ROUNDS = 5;
    private static final int CALLS = 16;

    private Costs() { }

    /** Often at first, while compilers are at work, and in the end for 1% of the hooks' cost. */
    static long callsUntilNext(long callsSoFar) {
        return Math.max(4 * ROUNDS * CALLS, Math.min(callsSoFar / 8, 100 * ROUNDS * CALLS));
    }

    /** Takes medians, which an interruption does not move. */
    static void measure() {
        long[] insides = new long[ROUNDS];
        long[] wholes = new long[ROUNDS];
        for (int round = 0; round < ROUNDS; round++) {
            long start = System.nanoTime();
            for (int call = 0; call < CALLS; call++) {
                insides[round] += probe(true);
            }
            long middle = System.nanoTime();
            // This loop may be interpreted long after the hooks are compiled, so its cost is taken off.
            for (int call = 0; call < CALLS; call++) {
                insides[round] += probe(false);
            }
            wholes[round] = middle - start - (System.nanoTime() - middle);
        }
        if (Hooks.isOn) {
            int newInside = ticksPerCall(insides);
            whole = Math.max(ticksPerCall(wholes), newInside);
            inside = newInside;
        }
    }

    /** Returns the time that the hooks saw. */
    private static long probe(boolean isHooked) {
        Object call = isHooked ? Hooks.enter(PROBE) : null;
        Hooks.exit(call);
        return call == null ? 0 : ((Timer.Call) call).addedElapsed;
    }

    private static int ticksPerCall(long[] rounds) {
        Arrays.sort(rounds);
        return (int) Math.min(rounds[ROUNDS / 2] * Table.TICKS_PER_NS / CALLS, Integer.MAX_VALUE);
    }
}
