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

static void raise_flag(int signal_number, siginfo_t *info, void *context) {
    (void)signal_number;
    (void)context;
    __atomic_store_n((bool *)info->si_value.sival_ptr, true, __ATOMIC_RELAXED);
}

// Sets `*flag` when the calling thread has used `ms` milliseconds of CPU time.
static void raise_flag_at(double ms, bool *flag) { // NOLINT(readability-non-const-parameter)
    const struct sigaction action = {.sa_sigaction = raise_flag, .sa_flags = SA_SIGINFO};
    struct sigevent event = {
        .sigev_notify = SIGEV_SIGNAL, .sigev_signo = SIGRTMIN, .sigev_value.sival_ptr = flag};
    // The extra nanosecond keeps the time from being zero, which would switch the timer off.
    const struct itimerspec end = {.it_value = {(long)ms / 1000, (long)ms % 1000 * 1000000 + 1}};
    timer_t timer;
    require(sigaction(SIGRTMIN, &action, NULL) == 0, "sigaction");
    require(timer_create(CLOCK_THREAD_CPUTIME_ID, &event, &timer) == 0, "timer_create");
    require(timer_settime(timer, TIMER_ABSTIME, &end, NULL) == 0, "timer_settime");
}

// A timer ends the loop, since reading the clock would lead through the vdso. That of a 32-bit ARM
// program may have no unwind tables, and a signal that landed in it would have its stacks cut.
FRAME void work(double ms) {
    bool is_done = false;
    raise_flag_at(ms, &is_done);
    while (!__atomic_load_n(&is_done, __ATOMIC_RELAXED)) {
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
