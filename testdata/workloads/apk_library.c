// A library that runs without being linked, for apk_host.c.
__attribute__((noinline)) static void count(void) {
    for (volatile int step = 0; step < 50000000; step++) {
    }
}

void in_apk(void) {
    count();
    for (volatile int step = 0; step < 50000000; step++) {
    }
}
