// steady_game FRAMES: does the same work in each frame, deep in its stack and across 4 MB, and
// presents through SDL at 60 Hz. It prints the nanoseconds from each frame's turn to its present's
// end, and how many of those it spent without a CPU once it had begun.
#include "workload.h"

#include <dlfcn.h>

enum { INIT_VIDEO = 0x20, SIDE = 64, DEPTH = 30, PERIOD_NS = 16666667 };
enum { CELLS = 1 << 20, STEPS = 3000000, VISITS = 25000, SECOND = 1000000000 };

#define CALL(result, name, ...) ((result(*)(__VA_ARGS__))dlsym(sdl, #name))

static volatile uint32_t world[CELLS];

static int64_t now(void) {
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return time.tv_sec * SECOND + time.tv_nsec;
}

FRAME static void simulate(int depth) {
    if (depth > 0) {
        simulate(depth - 1);
    } else {
        spin(STEPS);
        for (uint32_t visit = 0, cell = 0; visit < VISITS; visit++) {
            cell = (cell * 1664525 + 1013904223 + (world[cell]++ >> 31)) % CELLS;
        }
    }
    NO_TAIL_CALL();
}

int main(int argc, char **argv) {
    long frames = number_argument(argc, argv, 1);
    setenv("SDL_VIDEODRIVER", "dummy", 1);
    void *sdl = dlopen("libSDL2-2.0.so.0", RTLD_NOW);
    require(sdl && CALL(int, SDL_Init, unsigned)(INIT_VIDEO) == 0, "SDL");
    void *window = CALL(void *, SDL_CreateWindow, const char *, int, int, int, int, unsigned)(
        "game", 0, 0, SIDE, SIDE, 0);
    require(CALL(void *, SDL_GetWindowSurface, void *)(window) != NULL, "a window to draw in");
    int (*present)(void *) = CALL(int, SDL_UpdateWindowSurface, void *);
    simulate(DEPTH);
    int64_t turn = now() + SECOND / 2;
    for (long frame = 0; frame < frames; frame++) {
        struct timespec wake = {turn / SECOND, turn % SECOND};
        clock_nanosleep(CLOCK_MONOTONIC, TIMER_ABSTIME, &wake, NULL);
        double cpu_ms = thread_cpu_ms();
        int64_t begun = now();
        simulate(DEPTH);
        present(window);
        int64_t ended = now(), taken = ended - turn;
        double away = (double)(ended - begun) - (thread_cpu_ms() - cpu_ms) * 1e6;
        printf("%lld %.0f\n", (long long)taken, away > 0 ? away : 0);
        turn += (taken / PERIOD_NS + 1) * PERIOD_NS;
    }
    return 0;
}
