// timed MODE: calls whose number and time are known. C or C++, with -finstrument-functions.
//
//   million STEPS  calls decode_block a million times, by turns with a twin that has no hooks
//   callees STEPS  the same for decode_row, which calls four functions, a quarter as often
//   tangle         recursion, threads, a child, longjmp and, in C++, exceptions
//   forever        calls decode_slowly until its input ends
//
// The first two print the twin's CPU time, and the CPU time and elapsed time of the timed loops.
#include "workload.h"

#include "../../markers/include/frameperf_timing.h"

#include <setjmp.h>
#include <sys/wait.h>

#define PLAIN __attribute__((no_instrument_function))

// One chain of multiplications through all calls, which a CPU cannot overlap.
#define WORK()                                                                                     \
    for (long step = 0; step < steps; step++) {                                                    \
        value = value * 6364136223846793005u + 1;                                                  \
        __asm__ volatile("" : "+r"(value));                                                        \
    }                                                                                              \
    return value

static long steps;

FRAME uint64_t decode_block(uint64_t value) { WORK(); }

FRAME PLAIN uint64_t plain_block(uint64_t value) { WORK(); }

FRAME uint64_t decode_row(uint64_t value) {
    return decode_block(decode_block(decode_block(decode_block(value))));
}

FRAME PLAIN uint64_t plain_row(uint64_t value) {
    return plain_block(plain_block(plain_block(plain_block(value))));
}

static void compare(uint64_t (*timed)(uint64_t), uint64_t (*plain)(uint64_t), int calls) {
    enum { ROUNDS = 100 };
    double cpu_ms[2] = {0, 0}, elapsed_ms[2] = {0, 0};
    uint64_t value = 1;
    for (int turn = 0; turn < 2 * ROUNDS; turn++) {
        double cpu = thread_cpu_ms();
        uint64_t start = frameperf_now_();
        for (int call = 0; call < calls / ROUNDS; call++) {
            value = (turn % 2 ? timed : plain)(value);
        }
        elapsed_ms[turn % 2] += (double)(frameperf_now_() - start) / 1e6;
        cpu_ms[turn % 2] += thread_cpu_ms() - cpu;
    }
    printf("%f %f %f\n", cpu_ms[0], cpu_ms[1], elapsed_ms[1]);
}

FRAME void decode_slowly(void) { usleep(20000); }

FRAME void decode_tree(int depth) {
    if (depth > 1) {
        decode_tree(depth - 1);
    } else {
        usleep(20000);
    }
    NO_TAIL_CALL();
}

static inline int decode_inline(int value) { return value + 1; }

FRAME void *run_thread(void *unused) {
    volatile int value = 0;
    while (value < 50000) {
        value = decode_inline(value);
    }
    return unused;
}

#ifndef __cplusplus
static jmp_buf way_out;
#endif

FRAME void decode_badly(int depth) {
    if (depth > 1) {
        decode_badly(depth - 1);
    } else if (depth == 1) {
#ifdef __cplusplus
        throw depth;
#else
        longjmp(way_out, 1);
#endif
    }
    NO_TAIL_CALL();
}

FRAME void decode_safely(void) {
    for (volatile int attempt = 0; attempt < 200; attempt = attempt + 1) {
#ifdef __cplusplus
        try {
            decode_badly(3);
        } catch (int) {
        }
#else
        if (!setjmp(way_out)) {
            decode_badly(3);
        }
#endif
    }
    // A call that was cut short must not be ended by the next one's return.
    usleep(200000);
    decode_badly(0);
}

static void tangle(void) {
    pthread_t threads[4];
    for (int i = 0; i < 4; i++) {
        require(pthread_create(&threads[i], NULL, run_thread, NULL) == 0, "pthread_create");
    }
    for (int i = 0; i < 4; i++) {
        pthread_join(threads[i], NULL);
    }
    decode_tree(1000);
    decode_safely();
    pid_t child = fork();
    decode_slowly();
    if (child == 0) {
        _exit(0);
    }
    waitpid(child, NULL, 0);
}

int main(int argc, char **argv) {
    require(argc > 1, "a mode is missing");
    steps = argc > 2 ? atol(argv[2]) : 0;
    if (strcmp(argv[1], "million") == 0) {
        compare(decode_block, plain_block, 1000000);
    } else if (strcmp(argv[1], "callees") == 0) {
        compare(decode_row, plain_row, 250000);
    } else if (strcmp(argv[1], "tangle") == 0) {
        tangle();
    } else {
        while (!input_ended()) {
            decode_slowly();
        }
    }
    return 0;
}
