package shop;

/** Twins MILLISECONDS: two methods have the same body, and only Busy.count takes any time. */
public final class Twins {
    static final class Blank {
        static long count(long to) {
            long sum = 1;
            // ART inlines no method that has a handler.
            try {
                for (long i = to; i > 0; i--) sum += to / i;
            } catch (ArithmeticException impossible) {
                sum = 0;
            }
            return sum;
        }
    }

    static final class Busy {
        static long count(long to) {
            long sum = 1;
            try {
                for (long i = to; i > 0; i--) sum += to / i;
            } catch (ArithmeticException impossible) {
                sum = 0;
            }
            return sum;
        }
    }

    public static void main(String[] arguments) {
        long sum = Blank.count(arguments.length);
        long end = Frames.cpuMillis() + Integer.parseInt(arguments[0]);
        while (Frames.cpuMillis() < end) sum += Busy.count(50000);
        if (sum == 0) System.exit(1);
    }
}
