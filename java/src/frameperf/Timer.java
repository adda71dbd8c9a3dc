package frameperf;

import java.util.ArrayDeque;
import java.util.Arrays;
import java.util.IdentityHashMap;
import java.util.Map;
import java.util.Queue;

/** The timed calls of one thread. A timed call allocates nothing, and takes no lock. */
final class Timer {
    /** How many timers a new thread examines, in search of one whose thread has ended. */
    private static final int MOST_EXAMINED = 16;
    private static final Map<Thread, Timer> BY_THREAD = new IdentityHashMap<>();
    private static final Queue<Thread> THREADS = new ArrayDeque<>();
    private static final ThreadLocal<Timer> CURRENT = new ThreadLocal<Timer>() {
        @Override
        protected Timer initialValue() {
            return adopt(Thread.currentThread());
        }
    };

    /** By a method's id: the first word of its tally, or 0. */
    private int[] tallies = {Table.SCRATCH};
    /** By a method's id: the depth of its innermost open call, or 0. */
    private int[] innermost = {0};
    /** By depth, from 1. */
    private Call[] calls = new Call[1];
    private int depth;
    /** The ticks that hooks have taken from this thread. */
    private long overhead;
    private long begun;
    private long nextMeasurement;

    /** An open call. It is used again for the next one at its depth. */
    final class Call {
        /** What this call, or the recursive ones inside it, have added to the method's tally. */
        long addedElapsed;
        private long addedOverhead;
        private final int ownDepth;
        private int method;
        /** The depth of the nearest open call of the same method, or 0. */
        private int outer;
        private long start;
        private long overheadBefore;

        private Call(int ownDepth) {
            this.ownDepth = ownDepth;
        }

        void end() {
            finish(this, System.nanoTime());
        }
    }

    private Timer() { }

    static Timer current() {
        return CURRENT.get();
    }

    /** Takes over the tallies of a thread that has ended, lest short threads use up the table. */
    private static synchronized Timer adopt(Thread thread) {
        // Some pools erase their threads' locals between tasks.
        Timer timer = BY_THREAD.get(thread);
        if (timer != null) {
            return timer;
        }
        for (int left = Math.min(THREADS.size(), MOST_EXAMINED); left > 0 && timer == null; left--) {
            Thread other = THREADS.remove();
            if (other.isAlive()) {
                THREADS.add(other);
            } else {
                timer = BY_THREAD.remove(other);
            }
        }
        timer = timer != null ? timer : new Timer();
        timer.popTo(0);
        BY_THREAD.put(thread, timer);
        THREADS.add(thread);
        return timer;
    }

    /** Takes the time since {@code start} off the calls that are open. */
    void chargeSince(long start) {
        overhead += (System.nanoTime() - start) * Table.TICKS_PER_NS;
    }

    /** Returns null if the table has no room. */
    Call begin(Method method) {
        int id = method.id;
        if (++begun >= nextMeasurement || id >= tallies.length || tallies[id] == 0
                || depth + 1 == calls.length) {
            prepare(method);
        }
        if (tallies[id] == Table.NO_ROOM) {
            return null;
        }
        Table.BUFFER.add(tallies[id] + Table.CALLS, 1);
        Call call = calls[depth + 1];
        call.method = id;
        call.outer = innermost[id];
        call.addedElapsed = 0;
        call.addedOverhead = 0;
        call.overheadBefore = overhead;
        call.start = System.nanoTime();
        innermost[id] = ++depth;
        return call;
    }

    /** Does all that is rare and slow, and charges its true time. */
    private void prepare(Method method) {
        long start = System.nanoTime();
        long overheadBefore = overhead;
        if (depth + 1 == calls.length) {
            Call[] more = Arrays.copyOf(calls, 2 * calls.length);
            for (int at = calls.length; at < more.length; at++) {
                more[at] = new Call(at);
            }
            calls = more;
        }
        if (method.id >= tallies.length) {
            innermost = Arrays.copyOf(innermost, Math.max(innermost.length, 2 * method.id));
            tallies = Arrays.copyOf(tallies, innermost.length);
        }
        if (tallies[method.id] == 0) {
            tallies[method.id] = Table.claim(method);
        }
        if (begun >= nextMeasurement) {
            nextMeasurement = begun + Costs.callsUntilNext(begun);
            Costs.measure();
        }
        overhead = overheadBefore;
        chargeSince(start);
    }

    private void finish(Call call, long now) {
        // A stack overflow in a hook can end a call twice, or leave inner ones open.
        if (call.ownDepth > depth) {
            return;
        }
        popTo(call.ownDepth);
        long elapsed = now - call.start;
        long ticks = overhead - call.overheadBefore + Costs.inside;
        long newElapsed = elapsed - call.addedElapsed;
        long newTicks = ticks - call.addedOverhead;
        call.addedElapsed = elapsed;
        call.addedOverhead = ticks;
        popTo(call.ownDepth - 1);
        overhead += Costs.whole;

        Buffer buffer = Table.BUFFER;
        int tally = tallies[call.method];
        long hooks = ticks / Table.TICKS_PER_NS;
        long net = Math.max(elapsed - hooks, 0);
        buffer.add(tally + Table.ELAPSED, newElapsed);
        buffer.add(tally + Table.OVERHEAD, newTicks);
        buffer.add(tally + Table.RETURNS, 1);
        buffer.add(tally + Table.TINY_CALLS, net < 10 * hooks ? 1 : 0);
        if (net > buffer.get(tally + Table.LONGEST)) {
            buffer.set(tally + Table.LONGEST, net);
        }
        if (net >= buffer.get(Table.SHORTEST) && tally != Table.SCRATCH) {
            long start = System.nanoTime();
            Table.writeCall(tally, call.start, now);
            chargeSince(start);
        }
    }

    /** Forgets the deeper calls, and tells those around them what the tallies already hold. */
    private void popTo(int remaining) {
        while (depth > remaining) {
            Call call = calls[depth--];
            innermost[call.method] = call.outer;
            if (call.outer != 0) {
                calls[call.outer].addedElapsed += call.addedElapsed;
                calls[call.outer].addedOverhead += call.addedOverhead;
            }
        }
    }
}
