// A Windows DLL whose frames need each kind of unwind rule. It needs no library and no relocation,
// so a Linux program can load it: see single_step.c.

#define FRAME __attribute__((noinline))

typedef int Callback(int value);

// What code with floating-point numbers expects of the C library.
int _fltused; // NOLINT(bugprone-reserved-identifier, cert-dcl37-c, cert-dcl51-cpp)

FRAME static int leaf(int value) { return value * value + 1; }

// Saves most registers, and has jumps that end no epilogue.
FRAME static int crowded(Callback *callback, int count) {
    int first = 1;
    int second = 2;
    int third = 3;
    for (int index = 0; index < count; index++) {
        switch (index) {
        case 0: first += callback(second); break;
        case 1: second += leaf(third); break;
        case 2: third += leaf(first) * 3; break;
        case 3: first ^= leaf(third + 1); continue;
        case 4: second -= callback(first) * 5; break;
        default: third += leaf(second) ^ 7; break;
        }
        first += leaf(index);
    }
    return first + second + third;
}

FRAME static int growing(Callback *callback, int size) {
    volatile char *bytes = __builtin_alloca(size);
    bytes[0] = 7;
    return crowded(callback, bytes[0]) + bytes[0];
}

FRAME static int aligned(Callback *callback, int size) {
    __attribute__((aligned(64))) volatile char bytes[2000];
    bytes[size] = 1;
    return growing(callback, size) + bytes[size];
}

FRAME static double floating(Callback *callback, double one, double other) {
    return (double)aligned(callback, (int)one) * one + other;
}

FRAME static int direct_tail_call(Callback *callback, int value) {
    return leaf((int)floating(callback, value, leaf(value)) + value);
}

// Ends in a jump through a register, into the Linux program.
int enter(Callback *callback, int value) { return callback(direct_tail_call(callback, value) + value); }
