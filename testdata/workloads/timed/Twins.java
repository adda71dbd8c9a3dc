// Twins STEPS CALLS: calls a method of so many steps, and its twin, by turns. Prints the
// nanoseconds of a call of each in the best round, which nothing interrupted, and the twin's total.
// Hook only com.example.Twins$Hooked.
package com.example;

public final class Twins {
    private static final int ROUNDS = 1000;
    private static long state = 1;

    private Twins() { }

    static final class Hooked {
        private Hooked() { }

        static long step(long seed, int steps) {
            long value = seed;
            for (int turn = 0; turn < steps; turn++) {
                value = value * 31 + (value >>> 7);
            }
            return value;
        }
    }

    static long step(long seed, int steps) {
        long value = seed;
        for (int turn = 0; turn < steps; turn++) {
            value = value * 31 + (value >>> 7);
        }
        return value;
    }

    static long timeHooked(int steps, int calls) {
        long start = System.nanoTime();
        for (int call = 0; call < calls; call++) {
            state = Hooked.step(state, steps);
        }
        return System.nanoTime() - start;
    }

    static long timePlain(int steps, int calls) {
        long start = System.nanoTime();
        for (int call = 0; call < calls; call++) {
            state = step(state, steps);
        }
        return System.nanoTime() - start;
    }

    public static void main(String[] arguments) {
        int steps = Integer.parseInt(arguments[0]);
        int calls = Integer.parseInt(arguments[1]) / ROUNDS;
        double hooked = Double.MAX_VALUE;
        double plain = Double.MAX_VALUE;
        long plainTotal = 0;
        for (int round = 0; round < ROUNDS; round++) {
            hooked = Math.min(hooked, timeHooked(steps, calls));
            long time = timePlain(steps, calls);
            plain = Math.min(plain, time);
            plainTotal += time;
        }
        System.out.println(hooked / calls + " " + plain / calls + " " + plainTotal);
    }
}
