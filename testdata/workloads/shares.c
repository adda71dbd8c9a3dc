// shares MS: spends 50%, 30% and 20% of its time under three callers of one function.
#include "workload.h"

FRAME void work(uint64_t steps) { spin(steps); }

FRAME void fifty(void) {
    work(around(50000));
    NO_TAIL_CALL();
}

FRAME void thirty(void) {
    work(around(30000));
    NO_TAIL_CALL();
}

FRAME void twenty(void) {
    work(around(20000));
    NO_TAIL_CALL();
}

int main(int argc, char **argv) {
    double end = thread_cpu_ms() + ms_argument(argc, argv, 1);
    while (thread_cpu_ms() < end) {
        fifty();
        thirty();
        twenty();
    }
    return 0;
}
