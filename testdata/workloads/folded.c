// folded MS: works in `mix`, whose code `idle_twin` has too. Only a linker that folds makes them one.
#include "workload.h"

static volatile unsigned long total;

#define SAME_CODE(name)                                  \
    FRAME void name(void) {                              \
        for (unsigned step = 0; step < 100000; step++) { \
            total = total * 31 + step;                   \
        }                                                \
    }
SAME_CODE(idle_twin)
SAME_CODE(mix)

int main(int argc, char **argv) {
    long duration_ms = number_argument(argc, argv, 1);
    while (clock() < duration_ms * (CLOCKS_PER_SEC / 1000)) {
        mix();
    }
    return 0;
}
