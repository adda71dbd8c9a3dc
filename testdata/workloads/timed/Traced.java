// Traced FILE plain|streamed|sampled: has ART write a method trace of a few known calls. It runs
// only on ART.
package com.example;

import java.io.FileDescriptor;
import java.io.FileOutputStream;
import java.io.IOException;

public final class Traced {
    private static final int BUFFER_BYTES = 1 << 20;
    private static long state = 1;

    private Traced() { }

    static void spin(int turns) {
        for (int turn = 0; turn < turns; turn++) {
            state = state * 31 + (state >>> 7);
        }
    }

    static void descend(int depth) {
        spin(200_000);
        if (depth == 1) {
            throw new IllegalStateException();
        }
        descend(depth - 1);
    }

    static void nap() throws InterruptedException {
        Thread.sleep(50);
    }

    static void play() throws InterruptedException {
        Thread worker = new Thread("worker") {
            @Override
            public void run() {
                spin(1_000_000);
            }
        };
        worker.start();
        for (int turn = 0; turn < 3; turn++) {
            try {
                descend(4);
            } catch (IllegalStateException expected) {
                state++;
            }
        }
        nap();
        worker.join();
    }

    public static void main(String[] arguments)
            throws IOException, InterruptedException, ReflectiveOperationException {
        Class<?> debug = Class.forName("dalvik.system.VMDebug");
        try (FileOutputStream file = new FileOutputStream(arguments[0])) {
            boolean isSampled = arguments[1].equals("sampled");
            boolean isStreamed = arguments[1].equals("streamed");
            debug.getMethod("startMethodTracing", String.class, FileDescriptor.class, int.class,
                            int.class, boolean.class, int.class, boolean.class)
                    .invoke(null, "trace", file.getFD(), BUFFER_BYTES, 0, isSampled, 500, isStreamed);
            play();
            debug.getMethod("stopMethodTracing").invoke(null);
        }
    }
}
