package shop;

/** Frame markers and the thread's CPU clock. Needs frames.c as libframes.so. */
final class Frames {
    static {
        System.loadLibrary("frames");
    }

    static native void begin();

    static native void end();

    static native long cpuMillis();
}
