// frameless_jit MODE: runs generated `outer`, which calls generated `inner`, until a file `stop`
// exists. Neither keeps a frame pointer. For x86-64.
//   memfd   the code is written through one view of a memfd, and run through another
//   broken  besides the map there is a jitdump, which breaks off in its first record
//   table   only a jitdump's table tells the size of the frame of `outer`
//   late    the map is written only as the program ends
#define _GNU_SOURCE
#include <stdint.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <time.h>
#include <unistd.h>

enum { PAGE = 4096, NAME_SIZE = 6, OUTER = 16, SIZE = 16, FRAME = 24 };
// dec %rdi; jnz back; ret
static const unsigned char INNER_CODE[SIZE] = {0x48, 0xff, 0xcf, 0x75, 0xfb, 0xc3};
// sub $24,%rsp; call inner; add $24,%rsp; ret
static const unsigned char OUTER_CODE[SIZE] = "\x48\x83\xec\x18\xe8\xe7\xff\xff\xff\x48\x83\xc4\x18\xc3";
// The same with %rsi in place of 24.
static const unsigned char OPAQUE_CODE[SIZE] = "\x90\x48\x29\xf4\xe8\xe7\xff\xff\xff\x48\x01\xf4\x90\xc3";
// A CIE, and an FDE that says so. It is taken to lie right behind the code.
static const unsigned char TABLE[48] =
    "\x14\0\0\0\0\0\0\0\x01zR\0\x01\x78\x10\x01\x1b\x0c\x07\x08\x90\x01\0\0"
    "\x14\0\0\0\x1c\0\0\0\xd0\xff\xff\xff\x10\0\0\0\0\x44\x0e\x20\x48\x0e\x08";

static uint64_t now(void) {
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return (uint64_t)time.tv_sec * 1000000000 + (uint64_t)time.tv_nsec;
}

static FILE *create(const char *pattern) {
    char path[64];
    (void)snprintf(path, sizeof path, pattern, getpid());
    FILE *file = fopen(path, "w+");
    if (!file) {
        _exit(1);
    }
    return file;
}

static void write_map(const unsigned char *code) {
    FILE *map = create("/tmp/perf-%d.map");
    (void)fprintf(map, "%p %x inner\n%p %x outer\n", code, SIZE, code + OUTER, SIZE);
    (void)fclose(map);
}

static void dump_function(FILE *dump, const unsigned char *code, const char name[NAME_SIZE]) {
    uint64_t address = (uintptr_t)code, size = 56 + NAME_SIZE + SIZE;
    uint64_t load[] = {size << 32, now(), 0, address, address, SIZE, address};
    (void)fwrite(load, sizeof load, 1, dump);
    (void)fwrite(name, NAME_SIZE, 1, dump);
    (void)fwrite(code, SIZE, 1, dump);
}

static void write_dump(const unsigned char *code, int is_broken) {
    FILE *dump = create("jit-%d.dump");
    uint32_t header[10] = {0x4a695444, 1, sizeof header, 62, 0, (uint32_t)getpid()};
    (void)fwrite(header, sizeof header, 1, dump);
    if (is_broken) {
        (void)fwrite((uint64_t[]){65600ULL << 32, now()}, 16, 1, dump);
    } else {
        dump_function(dump, code, (char[NAME_SIZE]){"inner"});
        uint64_t unwinding[] = {(40 + sizeof TABLE) << 32 | 4, now(), sizeof TABLE, 0, 0};
        (void)fwrite(unwinding, sizeof unwinding, 1, dump);
        (void)fwrite(TABLE, sizeof TABLE, 1, dump);
        dump_function(dump, code + OUTER, (char[NAME_SIZE]){"outer"});
    }
    (void)fflush(dump);
    (void)mmap(NULL, PAGE, PROT_READ | PROT_EXEC, MAP_PRIVATE, fileno(dump), 0);
    (void)fclose(dump);
}

__attribute__((noinline)) static void play(void *outer) {
    while (access("stop", F_OK) != 0) {
        ((void (*)(uint64_t, uint64_t))outer)(5000000, FRAME);
    }
}

int main(int argc, char **argv) {
    if (argc != 2) {
        return 2;
    }
    int has_table = strcmp(argv[1], "table") == 0, is_late = strcmp(argv[1], "late") == 0;
    unsigned char *written, *code;
    if (strcmp(argv[1], "memfd") == 0) {
        int memory = memfd_create("engine", 0);
        if (ftruncate(memory, PAGE) != 0) {
            return 1;
        }
        written = mmap(NULL, PAGE, PROT_READ | PROT_WRITE, MAP_SHARED, memory, 0);
        code = mmap(NULL, PAGE, PROT_READ | PROT_EXEC, MAP_SHARED, memory, 0);
        close(memory);
    } else {
        int access = PROT_READ | PROT_WRITE | PROT_EXEC;
        code = written = mmap(NULL, PAGE, access, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    }
    memcpy(written, INNER_CODE, SIZE);
    memcpy(written + OUTER, has_table ? OPAQUE_CODE : OUTER_CODE, SIZE);
    if (has_table || strcmp(argv[1], "broken") == 0) {
        write_dump(code, !has_table);
    }
    if (!has_table && !is_late) {
        write_map(code);
    }
    FILE *pid = create("pid");
    (void)fprintf(pid, "%d", getpid());
    (void)fclose(pid);
    play(code + OUTER);
    if (is_late) {
        write_map(code);
    }
    return 0;
}
