// Prints its pid, plays 30 smooth frames, and then hangs in the next until it is killed.
#include "workload.h"

#include "../../markers/include/frameperf.h"

FRAME static void never_returns(void) {
    FRAMEPERF_SCOPE("stuck");
    spin_ms(120000);
}

FRAME static void play(int frame) {
    frameperf_frame_begin(16666667);
    spin_ms(2);
    if (frame == 30) {
        never_returns();
    }
    frameperf_frame_end();
}

int main(void) {
    printf("%d\n", getpid());
    fflush(stdout);
    usleep(300000);
    for (int frame = 0; frame <= 30; frame++) {
        play(frame);
        usleep(14000);
    }
    return 0;
}
