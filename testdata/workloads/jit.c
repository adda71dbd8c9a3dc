// jit dump|map|stale: generates `first`, then `second` at the same address, which runs three times
// as long. With `stale` the map names only `first` and is dated long ago. For x86-64.
#include <fcntl.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

// dec %rdi; jnz back; ret
static const unsigned char LOOP[] = {0x48, 0xff, 0xcf, 0x75, 0xfb, 0xc3};
enum { PAGE = 4096, NAME_SIZE = 8 };

static uint64_t now(clockid_t clock) {
    struct timespec time;
    clock_gettime(clock, &time);
    return (uint64_t)time.tv_sec * 1000000000 + (uint64_t)time.tv_nsec;
}

static void announce(FILE *file, int is_dump, const void *code, const char name[NAME_SIZE]) {
    static uint64_t index;
    uint64_t address = (uintptr_t)code;
    if (is_dump) {
        uint64_t size = 56 + NAME_SIZE + sizeof LOOP;
        uint64_t load[] = {size << 32, now(CLOCK_MONOTONIC), 0, address, address, sizeof LOOP, index++};
        (void)fwrite(load, sizeof load, 1, file);
        (void)fwrite(name, NAME_SIZE, 1, file);
        (void)fwrite(LOOP, sizeof LOOP, 1, file);
    } else {
        (void)fprintf(file, "%lx %zx %s\n", address, sizeof LOOP, name);
    }
    (void)fflush(file);
}

static void run(void *code, uint64_t ms) {
    uint64_t end = now(CLOCK_THREAD_CPUTIME_ID) + ms * 1000000;
    while (now(CLOCK_THREAD_CPUTIME_ID) < end) {
        ((void (*)(uint64_t))code)(500000);
    }
}

int main(int argc, char **argv) {
    if (argc != 2) {
        return 2;
    }
    int is_dump = strcmp(argv[1], "dump") == 0;
    char path[64];
    (void)snprintf(path, sizeof path, is_dump ? "jit-%d.dump" : "/tmp/perf-%d.map", getpid());
    FILE *file = fopen(path, "w+");
    FILE *pid = fopen("pid", "w");
    if (!file || !pid) {
        _exit(1);
    }
    (void)fprintf(pid, "%d", getpid());
    (void)fclose(pid);
    if (is_dump) {
        uint32_t header[10] = {0x4a695444, 1, sizeof header, 62, 0, (uint32_t)getpid()};
        (void)fwrite(header, sizeof header, 1, file);
        (void)mmap(NULL, PAGE, PROT_READ | PROT_EXEC, MAP_PRIVATE, fileno(file), 0);
    }
    int is_stale = strcmp(argv[1], "stale") == 0;
    void *code = mmap(NULL, PAGE, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    memcpy(code, LOOP, sizeof LOOP);
    announce(file, is_dump, code, (char[NAME_SIZE]){"first"});
    if (is_stale) {
        futimens(fileno(file), (struct timespec[2]){{1, 0}, {1, 0}});
    }
    mprotect(code, PAGE, PROT_READ | PROT_EXEC);
    run(code, 50);
    if (!is_stale) {
        announce(file, is_dump, code, (char[NAME_SIZE]){"second"});
    }
    // The kernel reports the mapping anew, which must not bring `first` back.
    run(code, 10);
    mprotect(code, PAGE, PROT_READ | PROT_WRITE | PROT_EXEC);
    run(code, 140);
    return fclose(file);
}
