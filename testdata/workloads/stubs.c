// stubs MS: spends its time in the vdso and in a PLT stub. Build with -fno-builtin.
#include "workload.h"

FRAME void call_vdso(void) {
    struct timespec now;
    for (uint64_t calls = around(2000); calls > 0; calls--) {
        clock_gettime(CLOCK_MONOTONIC, &now);
    }
}

FRAME void call_plt(void) {
    for (long calls = (long)around(50000); calls > 0; calls--) {
        long result = labs(calls);
        __asm__ volatile("" : "+r"(result), "+r"(calls));
    }
}

int main(int argc, char **argv) {
    double ms = ms_argument(argc, argv, 1);
    while (thread_cpu_ms() < ms) {
        call_vdso();
        call_plt();
    }
    return 0;
}
