// sleepers FRAMES WORKERS [private]: a game at 60 Hz that waits at known places, and marks its frames.
//
// Every frame wakes the threads "worker", which go back to await_job, and ends in limit_frame_rate.
// Of every ten frames, one sleeps 30 ms in load_level and one sleeps 200 times in read_chunks.
// With "private", nobody but root may read the process once its first frames have passed.
#include "workload.h"

#include <pthread.h>
#include <semaphore.h>
#include <sys/prctl.h>

#include "../../markers/include/frameperf.h"

enum { MOST_WORKERS = 256, FRAME_NS = 16666667, SECOND_NS = 1000000000 };

static sem_t jobs[MOST_WORKERS];

FRAME void await_job(sem_t *job) {
    sem_wait(job);
    NO_TAIL_CALL();
}

FRAME void *work(void *job) {
    pthread_setname_np(pthread_self(), "worker");
    for (;;) {
        await_job(job);
        spin(5000);
    }
    return NULL;
}

FRAME void load_level(void) {
    usleep(30000);
    NO_TAIL_CALL();
}

FRAME void read_chunks(void) {
    for (int chunk = 0; chunk < 200; chunk++) {
        usleep(150);
    }
}

FRAME void limit_frame_rate(struct timespec until) {
    until.tv_sec += (until.tv_nsec + FRAME_NS) / SECOND_NS;
    until.tv_nsec = (until.tv_nsec + FRAME_NS) % SECOND_NS;
    clock_nanosleep(CLOCK_MONOTONIC, TIMER_ABSTIME, &until, NULL);
    NO_TAIL_CALL();
}

int main(int argc, char **argv) {
    const long frames = number_argument(argc, argv, 1), workers = number_argument(argc, argv, 2);
    require(workers <= MOST_WORKERS, "too many workers");
    for (long worker = 0; worker < workers; worker++) {
        pthread_t thread;
        sem_init(&jobs[worker], 0, 0);
        require(pthread_create(&thread, NULL, work, &jobs[worker]) == 0, "pthread_create");
    }
    for (long frame = 1; frame <= frames; frame++) {
        struct timespec start;
        clock_gettime(CLOCK_MONOTONIC, &start);
        frameperf_frame_begin(FRAME_NS);
        for (long worker = 0; worker < workers; worker++) {
            sem_post(&jobs[worker]);
        }
        spin_ms(1);
        if (frame % 10 == 5) {
            load_level();
        } else if (frame % 10 == 0) {
            read_chunks();
        }
        frameperf_frame_end();
        if (argc > 3 && frame == 20) {
            prctl(PR_SET_DUMPABLE, 0);
        }
        limit_frame_rate(start);
    }
    return 0;
}
