// What the C and C++ workloads share.
//
// A workload runs until it has used a set amount of CPU time, so a loaded machine makes it slower
// but gives the same number of samples. It works in short slices of random length, so that noise
// falls on all its parts alike and nothing beats against the sampling period.
#ifndef WORKLOAD_H
#define WORKLOAD_H

#ifndef _GNU_SOURCE
#define _GNU_SOURCE
#endif

#include <poll.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>
#include <unistd.h>

// A function that keeps its name and its frame: never inlined, cloned or merged with its twin.
#ifdef __clang__
#define FRAME __attribute__((noinline))
#else
#define FRAME __attribute__((noipa))
#endif

#define INLINE static inline __attribute__((always_inline))

// Placed after a last call, which would otherwise become a jump and take the caller off the stack.
#define NO_TAIL_CALL() __asm__ volatile("" ::: "memory")

// Burns CPU in the calling function, about a nanosecond a step.
INLINE void spin(uint64_t steps) {
    // A variable on the stack, without which GCC gives a leaf function no frame pointer.
    volatile uint64_t seed = steps;
    uint64_t value = seed;
    for (uint64_t step = 0; step < steps; step++) {
        value = value * 6364136223846793005u + 1;
        __asm__ volatile("" : "+r"(value));
    }
}

// A number of steps between half and one and a half times `mean`.
INLINE uint64_t around(uint64_t mean) {
    static __thread uint64_t state = 88172645463325252u;
    state ^= state << 13;
    state ^= state >> 7;
    state ^= state << 17;
    return mean / 2 + state % mean;
}

INLINE double thread_cpu_ms(void) {
    struct timespec now;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
    return (double)now.tv_sec * 1e3 + (double)now.tv_nsec / 1e6;
}

// Burns `ms` milliseconds of CPU in the calling function.
INLINE void spin_ms(double ms) {
    double end = thread_cpu_ms() + ms;
    while (thread_cpu_ms() < end) {
        spin(around(100000));
    }
}

// Whether standard input has ended: the signal that a test gives a running workload.
INLINE bool input_ended(void) {
    struct pollfd input = {STDIN_FILENO, POLLIN, 0};
    return poll(&input, 1, 0) > 0;
}

INLINE void require(bool condition, const char *what) {
    if (!condition) {
        fprintf(stderr, "workload failed: %s\n", what);
        exit(1);
    }
}

INLINE long number_argument(int argc, char **argv, int index) {
    require(index < argc, "an argument is missing");
    return atol(argv[index]);
}

INLINE double ms_argument(int argc, char **argv, int index) {
    return (double)number_argument(argc, argv, index);
}

#endif
