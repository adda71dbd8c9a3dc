// Calls methods a known number of times, in all the ways that hooks could get wrong, and prints a
// sum of their results. With `forever` it calls two methods until its input ends; with `crowd`, ten
// methods on each of 7,000 threads; with `overflow`, one until the stack overflows.
package com.example;

import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.atomic.AtomicLong;
import java.util.function.LongUnaryOperator;

public final class Tangle {
    private static final AtomicLong SUM = new AtomicLong();
    private static final Object LOCK = new Object();
    private static long guarded;

    private Tangle() { }

    interface Shape {
        default long area(int sides) {
            return mix(sides);
        }
    }

    static class Base {
        final long weight;

        Base(Object label, long weight) {
            if (weight < 0) {
                throw new IllegalArgumentException();
            }
            this.weight = weight + label.toString().length();
        }

        long weight() {
            return weight;
        }
    }

    static final class Square extends Base implements Shape, Comparable<Square> {
        /** Branches, and constructs another object, before `super`. */
        Square(int side) {
            super(side % 2 == 0 ? new StringBuilder("even") : "odd", side);
            for (int turn = 0; turn < 2; turn++) {
                SUM.addAndGet(side % 5 == 0 ? 1 : 2);
            }
        }

        @Override
        public int compareTo(Square other) {
            return Long.compare(weight(), other.weight());
        }
    }

    static long mix(long seed) {
        long value = seed;
        for (int turn = 0; turn < 3; turn++) {
            value = value * 31 + 7;
        }
        return value;
    }

    static long parse(String text) {
        return Long.parseLong(text);
    }

    static double parse(double whole, long[] parts) {
        double sum = whole;
        for (long part : parts) {
            sum += part;
        }
        return sum;
    }

    static void sleep(long millis) {
        try {
            Thread.sleep(millis);
        } catch (InterruptedException error) {
            throw new IllegalStateException(error);
        }
    }

    /** Makes `depth` calls, of which the innermost sleeps. */
    static int descend(int depth) {
        if (depth == 1) {
            sleep(20);
            return 1;
        }
        return descend(depth - 1) + 1;
    }

    /** The exception comes from a callee, so this method has no `throw` to hook. */
    static long passOn(String text) {
        try {
            return parse(text);
        } finally {
            SUM.incrementAndGet();
        }
    }

    static void sleepAndThrow() {
        sleep(30);
        throw new IllegalStateException();
    }

    static long locked(int turn) {
        synchronized (LOCK) {
            if (turn % 100 == 0) {
                throw new IllegalStateException();
            }
            return ++guarded;
        }
    }

    static void work() {
        for (int turn = 0; turn < 25_000; turn++) {
            try {
                locked(turn);
            } catch (IllegalStateException expected) {
                SUM.incrementAndGet();
            }
        }
    }

    static int bottomless(int depth) {
        return bottomless(depth + 1) + 1;
    }

    static void tangle() throws InterruptedException {
        List<Thread> threads = new ArrayList<>();
        for (int count = 0; count < 4; count++) {
            threads.add(new Thread(Tangle::work));
            threads.get(count).start();
        }
        LongUnaryOperator twice = value -> mix(mix(value));
        Comparable<Square> unit = new Square(1);
        for (int turn = 0; turn < 300; turn++) {
            Square square = new Square(turn);
            SUM.addAndGet(twice.applyAsLong(turn) + square.area(4) + unit.compareTo(square));
            SUM.addAndGet((long) parse(turn, new long[] {1, 2}));
            try {
                SUM.addAndGet(passOn(turn % 3 == 0 ? "none" : "12"));
            } catch (NumberFormatException expected) {
                SUM.incrementAndGet();
            }
        }
        try {
            SUM.addAndGet(new Base("", -1).weight());
        } catch (IllegalArgumentException expected) {
            SUM.incrementAndGet();
        }
        try {
            sleepAndThrow();
        } catch (IllegalStateException expected) {
            SUM.addAndGet(descend(500));
        }
        for (Thread thread : threads) {
            thread.join();
        }
    }

    static void forever() throws IOException {
        Thread caller = new Thread(() -> {
            while (true) {
                sleep(1);
                mix(1);
            }
        });
        caller.setDaemon(true);
        caller.start();
        SUM.addAndGet(System.in.read());
    }

    static void crowd() throws InterruptedException {
        for (int count = 0; count < 7000; count++) {
            Thread thread = new Thread(() -> SUM.addAndGet(visitAll()));
            thread.start();
            thread.join();
        }
    }

    /** Runs ten hooked methods, with the lambda that calls it. */
    static long visitAll() {
        sleep(0);
        Square square = new Square(2);
        return passOn("1") + square.area(1) + square.compareTo(square);
    }

    static void overflow() {
        for (int turn = 0; turn < 20; turn++) {
            try {
                bottomless(0);
            } catch (StackOverflowError expected) {
                SUM.addAndGet(mix(turn));
            }
        }
    }

    public static void main(String[] arguments) throws IOException, InterruptedException {
        switch (arguments.length == 0 ? "" : arguments[0]) {
            case "forever":
                forever();
                break;
            case "crowd":
                crowd();
                break;
            case "overflow":
                overflow();
                break;
            default:
                tangle();
        }
        System.out.println(SUM.get() + guarded);
    }
}
