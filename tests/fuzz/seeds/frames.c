// Functions whose frames need different unwind rules.

void use(volatile void *place);

int leaf(int value) { return value * value + 1; }

int plain(int value) {
    use(&value);
    return value;
}

void large(void) {
    volatile char bytes[5000];
    use(bytes);
}

void growing(int size) {
    volatile char bytes[size];
    use(bytes);
}

double floating(double one, double other) {
    use(0);
    return one * other;
}

// With -fexceptions this one names a personality routine.
void cleaning(void) {
    __attribute__((cleanup(use))) int guard = 0;
    use(&guard);
}
