// versions FRAMES: a game in several versions, to be compared.
//
// The section "startup" spends 20 ms in connect_server and 60 ms in load_assets. Each frame spends
// 5 ms in simulate, 3 ms in shade and 2 ms in mix_audio. All are CPU time.
//   -DSLOWER  shade takes 10% longer
//   -DLAZY    load_assets runs in the first six frames instead
#include "workload.h"

#include "../../markers/include/frameperf.h"

#ifdef SLOWER
#define SHADE_MS 3.3
#else
#define SHADE_MS 3.0
#endif

#ifdef LAZY
enum { LOADING_FRAMES = 6 };
#else
enum { LOADING_FRAMES = 0 };
#endif

FRAME void connect_server(void) { spin_ms(20); }

FRAME void load_assets(double ms) { spin_ms(ms); }

FRAME void simulate(void) { spin_ms(5); }

FRAME void shade(void) { spin_ms(SHADE_MS); }

FRAME void mix_audio(void) { spin_ms(2); }

FRAME void start(void) {
    FRAMEPERF_SECTION_BEGIN("startup");
    connect_server();
    if (LOADING_FRAMES == 0) {
        load_assets(60);
    }
    frameperf_section_end();
}

FRAME void frame(long number) {
    frameperf_frame_begin(16666667);
    if (number < LOADING_FRAMES) {
        load_assets(10);
    }
    simulate();
    shade();
    mix_audio();
    frameperf_frame_end();
}

int main(int argc, char **argv) {
    long frames = number_argument(argc, argv, 1);
    start();
    for (long number = 0; number < frames; number++) {
        frame(number);
    }
    return 0;
}
