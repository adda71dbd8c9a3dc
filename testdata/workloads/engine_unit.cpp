// 500 functions of a game engine, each with two levels of inlined calls. The benchmark links a
// thousand copies of this unit, each with a number in place of the NNNN.
#include "engine.h"

namespace engine::unit_NNNN {

INLINE void integrate(uint64_t steps) { spin(steps); }

INLINE void simulate(uint64_t salt) { integrate(500 + salt); }

// A node of the call graph has two callees, anywhere in the library. One gets most of the calls.
INLINE void dispatch(World &world, uint64_t node, int depth) {
    world.random = world.random * 6364136223846793005u + 1442695040888963407u;
    uint64_t callee = 2 * node + (world.random >> 61 == 0 ? 1 : 0);
    if (depth > 0) {
        world.updates[(callee * 2654435761u) % world.count](world, callee, depth - 1);
    }
    NO_TAIL_CALL();
}

#define TEN(each, n)                                                                               \
    each(n##0) each(n##1) each(n##2) each(n##3) each(n##4) each(n##5) each(n##6) each(n##7)        \
        each(n##8) each(n##9)
#define HUNDRED(each, n)                                                                           \
    TEN(each, n##0) TEN(each, n##1) TEN(each, n##2) TEN(each, n##3) TEN(each, n##4)                \
    TEN(each, n##5) TEN(each, n##6) TEN(each, n##7) TEN(each, n##8) TEN(each, n##9)
#define ALL(each) HUNDRED(each, 1) HUNDRED(each, 2) HUNDRED(each, 3) HUNDRED(each, 4) HUNDRED(each, 5)

#define DEFINE(n)                                                                                  \
    struct Component##n {                                                                          \
        static void update(World &world, uint64_t node, int depth);                                \
    };                                                                                             \
    void Component##n::update(World &world, uint64_t node, int depth) {                            \
        simulate(n);                                                                               \
        dispatch(world, node, depth);                                                              \
    }
ALL(DEFINE)

#define LIST(n) Component##n::update,
static const Update updates[] = {ALL(LIST)};

__attribute__((constructor)) static void register_unit() {
    engine_register(updates, sizeof updates / sizeof *updates);
}

} // namespace engine::unit_NNNN
