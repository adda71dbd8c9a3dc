// plugin_host MS: loads ./red.so and ./blue.so in turn, and fails unless they share an address.
#include "workload.h"

#include <dlfcn.h>

INLINE uintptr_t use(const char *path) {
    void *library = dlopen(path, RTLD_NOW);
    require(library != NULL, path);
    void (*run)(uint64_t) = (void (*)(uint64_t))dlsym(library, "plugin_run");
    uintptr_t address = (uintptr_t)run;
    run(around(5000000));
    dlclose(library);
    return address;
}

FRAME uintptr_t use_red(void) { return use("./red.so"); }

FRAME uintptr_t use_blue(void) { return use("./blue.so"); }

int main(int argc, char **argv) {
    double ms = ms_argument(argc, argv, 1);
    while (thread_cpu_ms() < ms) {
        uintptr_t red = use_red();
        require(use_blue() == red, "the plugins were loaded at different addresses");
    }
    return 0;
}
