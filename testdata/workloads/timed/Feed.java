// Feed FRAMES: marks that many frames. Every twentieth is late, since `decodeImage` runs in it.
package com.example;

import frameperf.Markers;

public final class Feed {
    private static final long MILLISECOND = 1_000_000;
    private static long state = 1;

    private Feed() { }

    static void layOut() {
        long end = System.nanoTime() + 4 * MILLISECOND;
        while (System.nanoTime() < end) {
            for (int turn = 0; turn < 20_000; turn++) {
                state = state * 31 + (state >>> 7);
            }
        }
    }

    static void decodeImage() {
        long end = System.nanoTime() + 60 * MILLISECOND;
        while (System.nanoTime() < end) {
            for (int turn = 0; turn < 20_000; turn++) {
                state = state * 33 + (state >>> 9);
            }
        }
    }

    static void bind(int frame) {
        if (frame % 20 == 19) {
            decodeImage();
        }
    }

    @SuppressWarnings("try")
    public static void main(String[] arguments) {
        for (int frame = 0; frame < Integer.parseInt(arguments[0]); frame++) {
            Markers.frameBegin(16_666_667);
            try (Markers.Section section = Markers.section("layout")) {
                layOut();
            }
            bind(frame);
            Markers.frameEnd();
        }
    }
}
