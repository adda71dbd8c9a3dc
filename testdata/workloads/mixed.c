// mixed MS: two threads that each spend MS in recursion and in the C library, and a signal handler
// that interrupts them.
#include "workload.h"

#include <pthread.h>
#include <signal.h>
#include <string.h>
#include <sys/time.h>

enum { DEPTH = 20, COUNT = 24 };

FRAME void deepest(void) { spin(around(10000)); }

FRAME void recurse(int depth) { // NOLINT(misc-no-recursion)
    if (depth > 1) {
        recurse(depth - 1);
    } else {
        deepest();
    }
    NO_TAIL_CALL();
}

FRAME int compare(const void *left, const void *right) {
    spin(around(100));
    return strcmp(left, right);
}

FRAME void use_libc(void) {
    char words[COUNT][24];
    for (int index = 0; index < COUNT; index++) {
        snprintf(words[index], sizeof words[index], "%d", (int)around(1000000)); // NOLINT
    }
    qsort(words, COUNT, sizeof words[0], compare);
    NO_TAIL_CALL();
}

FRAME void handler_work(void) { spin(30000); }

FRAME void handler(int signal_number) {
    (void)signal_number;
    handler_work();
    NO_TAIL_CALL();
}

FRAME void work(double ms) {
    while (thread_cpu_ms() < ms) {
        recurse(DEPTH);
        use_libc();
    }
}

FRAME void *second_thread(void *ms) {
    work(*(double *)ms);
    return NULL;
}

int main(int argc, char **argv) {
    double ms = ms_argument(argc, argv, 1);
    const struct itimerval often = {{0, 4300}, {0, 4300}};
    pthread_t thread;
    require(signal(SIGPROF, handler) != SIG_ERR, "signal");
    require(setitimer(ITIMER_PROF, &often, NULL) == 0, "setitimer");
    require(pthread_create(&thread, NULL, second_thread, &ms) == 0, "pthread_create");
    work(ms);
    return pthread_join(thread, NULL);
}
