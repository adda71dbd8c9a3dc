package shop;

/**
 * Litter FRAMES: each frame takes 4 ms, and every 20th also collects a large heap in dropCaches.
 * Before the first frame, building that heap keeps ART's own thread collecting.
 */
public final class Litter {
    static final Object[][] KEPT = new Object[2000][];
    static long sum;

    static void layOut() {
        for (long end = Frames.cpuMillis() + 4; Frames.cpuMillis() < end; ) {
            for (Object[] row : KEPT) sum += row.length;
        }
    }

    static void dropCaches() {
        Runtime.getRuntime().gc();
    }

    public static void main(String[] arguments) {
        for (int row = 0; row < KEPT.length; row++) {
            KEPT[row] = new Object[1000];
            for (int column = 0; column < 1000; column++) KEPT[row][column] = new int[2];
        }
        int frames = Integer.parseInt(arguments[0]);
        for (int frame = 0; frame < frames; frame++) {
            Frames.begin();
            layOut();
            if (frame % 20 == 19) dropCaches();
            Frames.end();
        }
    }
}
