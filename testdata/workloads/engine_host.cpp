// engine_host LIBRARY MS THREADS: the threads are busy while the library loads, and then each runs
// its code for MS. Link with -rdynamic.
#include "engine.h"

#include <atomic>
#include <dlfcn.h>
#include <thread>
#include <vector>

enum { ROOTS = 16, DEPTH = 16, WARM_UP_MS = 200 };

static std::vector<Update> updates;
static std::atomic<bool> is_loaded;

extern "C" void engine_register(const Update *more, size_t count) {
    updates.insert(updates.end(), more, more + count);
}

FRAME void play(double ms, uint64_t seed) {
    while (!is_loaded) {
        spin(around(100000));
    }
    World world = {updates.data(), updates.size(), seed};
    for (double end = thread_cpu_ms() + ms; thread_cpu_ms() < end;) {
        for (uint64_t root = ROOTS; root < ROOTS + ROOTS; root++) {
            updates[root](world, root, DEPTH);
        }
    }
}

int main(int argc, char **argv) {
    double ms = ms_argument(argc, argv, 2);
    std::vector<std::thread> threads(number_argument(argc, argv, 3));
    uint64_t seed = 0;
    for (std::thread &thread : threads) {
        thread = std::thread(play, ms, seed++);
    }
    poll(nullptr, 0, WARM_UP_MS);
    require(dlopen(argv[1], RTLD_NOW) != nullptr, "dlopen");
    is_loaded = true;
    for (std::thread &thread : threads) {
        thread.join();
    }
    return 0;
}
