// hot_line MS: `mixed` spends 50% of its time on one line, 20% in code that it inlined, and 30% in
// a call. The tests find those lines by their comments.
#include "workload.h"

// A macro, so that all of the loop belongs to the line that uses it.
#define LOOP(steps)                                                 \
    for (uint64_t left = (steps), value = left; left > 0; left--) { \
        value = value * 6364136223846793005u + 1;                   \
        __asm__ volatile("" : "+r"(value));                         \
    }

INLINE void folded_in(uint64_t steps) {
    LOOP(steps) // inside
}

FRAME void callee(uint64_t steps) { LOOP(steps) }

FRAME void mixed(uint64_t steps) {
    LOOP(5 * steps) // fifty
    // Text for no terminal to act on: </script> =1+1 渲染
    folded_in(2 * steps); // twenty
    callee(3 * steps);    // thirty
    NO_TAIL_CALL();
}

int main(int argc, char **argv) {
    double end = thread_cpu_ms() + ms_argument(argc, argv, 1);
    while (thread_cpu_ms() < end) {
        mixed(around(20000));
    }
    return 0;
}
