// Stands in for libGL, so that an engine presents as an unmodified game does.
#include <stdint.h>
#include <time.h>

// The engine passes its refresh period in nanoseconds as the display, or 0 to turn vsync off.
void glXSwapBuffers(uintptr_t period, unsigned long window) {
    (void)window;
    if (period == 0) {
        return;
    }
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    uint64_t vsync = ((now.tv_sec * UINT64_C(1000000000) + now.tv_nsec) / period + 1) * period;
    struct timespec until = {(time_t)(vsync / 1000000000), (long)(vsync % 1000000000)};
    clock_nanosleep(CLOCK_MONOTONIC, TIMER_ABSTIME, &until, NULL);
    // Keeps the call above from being a tail call, which would drop this frame from its stack.
    __asm__ volatile("");
}
