// Frames of many shapes for tracer.c to step through, from within two nested signal handlers.
#include "workload.h"

#include <signal.h>

// The signals are raised on purpose, at a known place.
// NOLINTBEGIN(bugprone-signal-handler)

static volatile int sink;

FRAME int compare(const void *left, const void *right) { return *(const int *)left - *(const int *)right; }

static int (*volatile comparison)(const void *, const void *) = compare;

FRAME void realigned(int count) {
    __attribute__((aligned(64))) char text[64];
    int numbers[count];
    for (int index = 0; index < count; index++) {
        numbers[index] = (int)around(100);
    }
    qsort(numbers, count, sizeof *numbers, compare);
    snprintf(text, sizeof text, "%d %s", numbers[0], "apples");
    __asm__ volatile("" : : "r"(text) : "memory");
}

FRAME int tail_call(int value) {
    static int other;
    sink = compare(&value, &other);
    return comparison(&other, &other);
}

FRAME int indirect_tail_call(const int *value) {
    sink = tail_call(*value);
    return comparison(value, value);
}

// Makes its frame only on one path, and saves floating-point registers.
FRAME double early_exit(double value, int count) {
    if (count == 0) {
        return value;
    }
    const double square = value * value;
    return square * tail_call(count) + value * tail_call(count + 1);
}

FRAME int large_switch(int which) {
    volatile char space[1100];
    space[which] = 1;
    switch (which) {
    case 0:
        return indirect_tail_call(&which) + space[0];
    case 1:
        return (int)early_exit(sink, 0);
    case 2:
        return (int)early_exit(sink, 2) + 1;
    case 3:
        return 1000 / (sink + which);
    case 4:
        realigned(3);
        return 4;
    default:
        abort();
    }
}

FRAME void inner_handler(int signal_number, siginfo_t *info, void *context) {
    (void)signal_number;
    (void)info;
    (void)context;
    kill(getpid(), SIGUSR2);
    for (int which = 0; which < 5; which++) {
        sink = large_switch(which);
    }
}

FRAME void outer_handler(int signal_number) {
    kill(getpid(), signal_number == SIGUSR1 ? SIGALRM : 0);
    NO_TAIL_CALL();
}

int main(void) {
    // The C library's first use of the heap takes locks, which never succeed step by step.
    realigned(3);
    const struct sigaction action = {.sa_sigaction = inner_handler, .sa_flags = SA_SIGINFO};
    sigaction(SIGALRM, &action, NULL);
    signal(SIGUSR1, outer_handler);
    kill(getpid(), SIGUSR1);
    kill(getpid(), SIGUSR2);
    return 0;
}

// NOLINTEND(bugprone-signal-handler)
