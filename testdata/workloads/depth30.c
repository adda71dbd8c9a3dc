// depth30 MS THREADS [STEPS]: each thread works for MS at the end of a stack of 30 frames, and then
// for STEPS, which take longer if something slows the thread down.
#include "workload.h"

#include <pthread.h>

// The C library's two frames, `run` and `work` make up the 30.
enum { NESTED_CALLS = 26, MAX_THREADS = 1024 };

static uint64_t steps;

FRAME void work(double ms) {
    spin_ms(ms);
    spin(steps);
}

FRAME void nest(int calls, double ms) {
    if (calls > 1) {
        nest(calls - 1, ms);
    } else {
        work(ms);
    }
    NO_TAIL_CALL();
}

FRAME void *run(void *ms) {
    nest(NESTED_CALLS, *(const double *)ms);
    return NULL;
}

int main(int argc, char **argv) {
    double ms = ms_argument(argc, argv, 1);
    long count = number_argument(argc, argv, 2);
    require(count <= MAX_THREADS, "too many threads");
    steps = argc > 3 ? (uint64_t)number_argument(argc, argv, 3) : 0;
    pthread_t threads[MAX_THREADS];
    for (long i = 0; i < count; i++) {
        require(pthread_create(&threads[i], NULL, run, &ms) == 0, "pthread_create");
    }
    for (long i = 0; i < count; i++) {
        pthread_join(threads[i], NULL);
    }
    return 0;
}
