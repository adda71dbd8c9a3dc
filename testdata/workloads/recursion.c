// recursion MS [TURN_MS]: works at every depth of a 100 KB stack.
//
// With TURN_MS, two callers take turns of about that length (at least one descent each). Their
// stacks have the same addresses, and only the leaf tells which caller is the true one.
#include "workload.h"

enum { DEPTH = 100, FRAME_BYTES = 1024 };

FRAME void first_work(void) { spin(around(20000)); }

FRAME void second_work(void) { spin(around(20001)); }

FRAME void descend(int depth, void (*work)(void)) {
    char padding[FRAME_BYTES];
    __asm__ volatile("" : : "r"(padding) : "memory");
    work();
    if (depth > 1) {
        descend(depth - 1, work);
    }
    NO_TAIL_CALL();
}

INLINE void take_turn(double ms, void (*work)(void)) {
    double end = thread_cpu_ms() + ms;
    do {
        descend(DEPTH, work);
    } while (thread_cpu_ms() < end);
}

FRAME void first_caller(double ms) { take_turn(ms, first_work); }

FRAME void second_caller(double ms) { take_turn(ms, second_work); }

int main(int argc, char **argv) {
    double ms = ms_argument(argc, argv, 1);
    if (argc < 3) {
        first_caller(ms);
        return 0;
    }
    double turn_ms = ms_argument(argc, argv, 2);
    while (thread_cpu_ms() < ms) {
        first_caller(turn_ms * (double)around(100) / 100);
        second_caller(turn_ms * (double)around(100) / 100);
    }
    return 0;
}
