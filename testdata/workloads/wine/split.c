// split.exe MS: spends 60% of that time in `sixty` and 40% in `forty`, in short turns.
// split.exe MS waits: sleeps for 30 ms in `nap` and for 60 ms in `doze`, by turns.

#include <stdlib.h>
#include <windows.h>

#define FRAME __attribute__((noinline))

static volatile unsigned long long sink;

static inline __attribute__((always_inline)) void spin(unsigned steps) {
    unsigned long long value = sink;
    for (unsigned step = 0; step < steps; step++) {
        value = value * 6364136223846793005U + 1;
        __asm__ volatile("" : "+r"(value));
    }
    sink = value;
}

FRAME static void sixty(unsigned turn) { spin(6 * turn); }

FRAME static void forty(unsigned turn) { spin(4 * turn); }

// These two call Wine from the same depth, with the same registers.
FRAME static void nap(void) {
    Sleep(30);
    sink += 1;
}

FRAME static void doze(void) {
    Sleep(60);
    sink += 2;
}

int main(int count, char **arguments) {
    const ULONGLONG end = GetTickCount64() + strtoul(arguments[1], NULL, 10);
    while (GetTickCount64() < end) {
        if (count > 2) {
            nap();
            doze();
        } else {
            const unsigned turn = 10000 + (unsigned)(sink >> 50);
            sixty(turn);
            forty(turn);
        }
    }
    return 0;
}
