// The native methods of Frames.java. None looks at its JNI arguments.
#include <stdint.h>
#include <time.h>

#include "../../markers/include/frameperf.h"

void Java_shop_Frames_begin(void) { frameperf_frame_begin(16666667); }

void Java_shop_Frames_end(void) { frameperf_frame_end(); }

int64_t Java_shop_Frames_cpuMillis(void) {
    struct timespec used;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &used);
    return used.tv_sec * 1000 + used.tv_nsec / 1000000;
}
