// spawner THREADS MS: starts a thread every millisecond, each from the one before.
//
// It prints a line when the first has been started. The threads wait until standard input ends,
// and then each works for MS.
#include "workload.h"

#include <pthread.h>

static double work_ms;

FRAME void late_work(void) { spin_ms(work_ms); }

FRAME void early_work(void) {
    while (!input_ended()) {
        spin(around(200000));
        usleep(1000);
    }
}

static void *run(void *count) {
    long to_start = *(const long *)count - 1;
    pthread_t next;
    usleep(1000);
    if (to_start > 0) {
        require(pthread_create(&next, NULL, run, &to_start) == 0, "pthread_create");
    }
    char byte;
    require(read(STDIN_FILENO, &byte, 1) == 0, "standard input should be empty");
    // One after another, so that they do not crowd the recorder out.
    if (to_start > 0) {
        pthread_join(next, NULL);
    }
    late_work();
    return NULL;
}

int main(int argc, char **argv) {
    long count = number_argument(argc, argv, 1);
    work_ms = ms_argument(argc, argv, 2);
    pthread_t first;
    require(pthread_create(&first, NULL, run, &count) == 0, "pthread_create");
    puts("started");
    fflush(stdout);
    early_work();
    return pthread_join(first, NULL);
}
