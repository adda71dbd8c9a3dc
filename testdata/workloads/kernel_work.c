// kernel_work PAGES NAPS MS: faults PAGES pages in, sleeps NAPS times, and reads /dev/zero for MS.
#include "workload.h"

#include <fcntl.h>
#include <sys/mman.h>

FRAME void touch_pages(long pages) {
    long page_size = sysconf(_SC_PAGESIZE);
    size_t size = (pages + 1) * page_size;
    void *memory = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    require(memory != MAP_FAILED, "mmap");
    madvise(memory, size, MADV_NOHUGEPAGE);
    for (long page = 0; page < pages; page++) {
        ((volatile char *)memory)[page * page_size] = 1;
    }
}

FRAME void take_naps(long naps) {
    for (long nap = 0; nap < naps; nap++) {
        usleep(2000);
    }
}

FRAME void read_zeros(double ms) {
    static char buffer[1 << 20];
    int zeros = open("/dev/zero", O_RDONLY);
    double end = thread_cpu_ms() + ms;
    while (thread_cpu_ms() < end) {
        require(read(zeros, buffer, sizeof buffer) > 0, "reading /dev/zero");
    }
    close(zeros);
}

int main(int argc, char **argv) {
    touch_pages(number_argument(argc, argv, 1));
    take_naps(number_argument(argc, argv, 2));
    read_zeros(ms_argument(argc, argv, 3));
    return 0;
}
