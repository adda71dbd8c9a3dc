// remapped same|other MS: replaces a page of its own code with anonymous memory, as loaders for
// huge pages do, and runs it. With "other" the page gets other code. With MS 0 it prints a line,
// and runs until its input ends.
#include "workload.h"

#include <string.h>
#include <sys/mman.h>

enum { PAGE = 4096 };

#define OWN_PAGE __attribute__((aligned(PAGE), section("pages")))

OWN_PAGE FRAME void moved(void) { spin(1000000); }

OWN_PAGE FRAME void stranger(void) { spin(1000001); }

OWN_PAGE FRAME void last(void) { spin(1); }

int main(int argc, char **argv) {
    const double ms = ms_argument(argc, argv, 2);
    static char copy[PAGE];
    memcpy(copy, strcmp(argv[1], "same") == 0 ? moved : stranger, PAGE);
    const int flags = MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED;
    require(mmap(moved, PAGE, PROT_READ | PROT_WRITE, flags, -1, 0) == moved, "mmap");
    memcpy(moved, copy, PAGE);
    require(mprotect(moved, PAGE, PROT_READ | PROT_EXEC) == 0, "mprotect");
    require(puts("ready") >= 0 && fflush(stdout) == 0, "output");
    while (ms > 0 ? thread_cpu_ms() < ms : !input_ended()) {
        moved();
    }
    last();
    return 0;
}
