// A library for plugin_host.c. Build with -DPLUGIN_WORK=NAME to name the function that works.
#include "workload.h"

#ifndef PLUGIN_WORK
#define PLUGIN_WORK plugin_work
#endif

FRAME void PLUGIN_WORK(uint64_t steps) { spin(steps); }

void plugin_run(uint64_t steps) {
    PLUGIN_WORK(steps);
    NO_TAIL_CALL();
}
