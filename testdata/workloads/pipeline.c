// pipeline FRAMES EVERY DUMP LIST: a game whose two threads run ahead of a 60 Hz display.
//
// Every EVERY-th frame (0: none) runs build_navmesh on the game thread. A third thread is busy with
// work that no frame waits for. DUMP gets the present times as `dumpsys SurfaceFlinger --latency`
// prints them, and LIST the planted frames' numbers, counted from the second present.
#include "workload.h"

#include <inttypes.h>
#include <pthread.h>
#include <semaphore.h>

enum { PERIOD_NS = 16666667, SECOND_NS = 1000000000 };

static long frames, every;
static sem_t may_simulate, simulated;
static FILE *dump;

FRAME void simulate(void) { spin_ms(2); }

FRAME void build_navmesh(void) { spin_ms(45); }

FRAME void submit_draws(void) { spin_ms(1); }

FRAME void compress_log(void) { spin_ms(8); }

FRAME int64_t wait_for_vsync(void) {
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    int64_t vsync = (((int64_t)time.tv_sec * SECOND_NS + time.tv_nsec) / PERIOD_NS + 1) * PERIOD_NS;
    time = (struct timespec){vsync / SECOND_NS, vsync % SECOND_NS};
    clock_nanosleep(CLOCK_MONOTONIC, TIMER_ABSTIME, &time, NULL);
    return vsync;
}

static bool is_planted(long number) { return every > 0 && number > 0 && number % every == 0; }

FRAME void *game_loop(void *unused) {
    pthread_setname_np(pthread_self(), "Thread-2");
    for (long number = 0; number <= frames; number++) {
        sem_wait(&may_simulate);
        simulate();
        if (is_planted(number)) {
            build_navmesh();
        }
        sem_post(&simulated);
    }
    return unused;
}

FRAME void *render_loop(void *unused) {
    pthread_setname_np(pthread_self(), "Thread-3");
    for (long number = 0; number <= frames; number++) {
        sem_wait(&simulated);
        sem_post(&may_simulate);
        submit_draws();
        // The compositor latches a buffer at one vsync and shows it at the next.
        int64_t latch = wait_for_vsync();
        fprintf(dump, "%" PRId64 "\t%" PRId64 "\t%" PRId64 "\n", latch, latch + PERIOD_NS, latch);
    }
    return unused;
}

FRAME void *background_loop(void *unused) {
    pthread_setname_np(pthread_self(), "Thread-4");
    while (usleep((useconds_t)around(50000)) == 0) {
        compress_log();
    }
    return unused;
}

int main(int argc, char **argv) {
    require(argc == 5, "usage: pipeline FRAMES EVERY DUMP LIST");
    frames = number_argument(argc, argv, 1);
    every = number_argument(argc, argv, 2);
    dump = fopen(argv[3], "w");
    FILE *list = fopen(argv[4], "w");
    require(dump && list, "cannot write the dump or the list");
    fprintf(dump, "%d\n", PERIOD_NS);
    for (long number = 1; number <= frames; number++) {
        if (is_planted(number)) {
            fprintf(list, "%ld\n", number);
        }
    }
    sem_init(&may_simulate, 0, 1);
    sem_init(&simulated, 0, 0);
    void *(*loops[])(void *) = {background_loop, game_loop, render_loop};
    pthread_t thread;
    for (size_t i = 0; i < sizeof loops / sizeof *loops; i++) {
        require(pthread_create(&thread, NULL, loops[i], NULL) == 0, "pthread_create");
    }
    pthread_join(thread, NULL);
    return 0;
}
