// What engine_host.cpp and the units of its library share.
#ifndef ENGINE_H
#define ENGINE_H

#include "workload.h"

struct World;
using Update = void (*)(World &world, uint64_t node, int depth);

struct World {
    const Update *updates;
    uint64_t count;
    uint64_t random;
};

// Each unit calls this as the library loads.
extern "C" void engine_register(const Update *updates, size_t count);

#endif
