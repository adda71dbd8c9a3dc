// memfd_library LIBRARY keep|close: loads a build of plugin.c from a memfd, whose descriptor it keeps
// or closes, and runs it until a file `stop` exists.
#define _GNU_SOURCE
#include <dlfcn.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/sendfile.h>
#include <unistd.h>

int main(int argc, char **argv) {
    int memory = memfd_create("plugin", 0);
    if (argc != 3 || sendfile(memory, open(argv[1], O_RDONLY), NULL, 1 << 24) < 0) {
        return 2;
    }
    char path[64];
    (void)snprintf(path, sizeof path, "/proc/self/fd/%d", memory);
    void (*run)(unsigned long) = dlsym(dlopen(path, RTLD_NOW), "plugin_run");
    if (strcmp(argv[2], "close") == 0) {
        close(memory);
    }
    while (access("stop", F_OK) != 0) {
        run(1000000);
    }
    return 0;
}
