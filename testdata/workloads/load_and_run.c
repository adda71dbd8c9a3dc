// load_and_run LIBRARY [ARGUMENT...]: runs the main function of a library.
#include "workload.h"

#include <dlfcn.h>

int main(int argc, char **argv) {
    void *library = argc > 1 ? dlopen(argv[1], RTLD_NOW) : NULL;
    require(library, "cannot load the library");
    int (*run)(int, char **) = (int (*)(int, char **))dlsym(library, "main");
    require(run, "the library has no main");
    return run(argc - 1, argv + 1);
}
