// flood FAULTS KB: takes FAULTS page faults as fast as it can, with KB of its stack in use.
#include "workload.h"

#include <string.h>
#include <sys/mman.h>

enum { PAGES = 64 };

FRAME void fault(long count) {
    const size_t page = sysconf(_SC_PAGESIZE);
    char *pages = mmap(NULL, PAGES * page, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    require(pages != MAP_FAILED, "mmap");
    for (long done = 0; done < count; done++) {
        if (done % PAGES == 0) {
            madvise(pages, PAGES * page, MADV_DONTNEED);
        }
        *(volatile char *)&pages[done % PAGES * page] = 1;
    }
}

int main(int argc, char **argv) {
    char ballast[number_argument(argc, argv, 2) << 10];
    memset(ballast, 1, sizeof ballast);
    fault(number_argument(argc, argv, 1));
    __asm__ volatile("" : : "r"(ballast) : "memory");
    return 0;
}
