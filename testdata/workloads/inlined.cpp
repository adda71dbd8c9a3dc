// inlined MS: works in a function that is inlined into a C++ method.
#include "workload.h"

namespace engine {

INLINE uint64_t mix(uint64_t value, uint64_t steps) {
    // On one line, which a test finds by its comment.
    while (steps-- > 0) { value = value * value + steps; } // the hot line
    return value;
}

template <typename Value> struct Mixer {
    Value value = 1;

    FRAME void run(int steps) { value = mix(value, steps); }
};

} // namespace engine

int main(int argc, char **argv) {
    double ms = ms_argument(argc, argv, 1);
    static engine::Mixer<unsigned long> mixer;
    while (thread_cpu_ms() < ms) {
        mixer.run((int)around(200000));
    }
    return 0;
}
