// bare_game: 60 marked frames, for x86-64 and with no C library, so that its binary is ours alone.
// Frames 10, 30 and 50 decode a texture; 20, 40 and 60 sleep. scripts/make-sample builds it.
#include "workload.h"

#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/syscall.h>

#ifdef __x86_64__

static char **environment;
static int error_number;

INLINE long call_kernel(const long words[7]) {
    register long fourth __asm__("r10") = words[4];
    register long fifth __asm__("r8") = words[5];
    register long sixth __asm__("r9") = words[6];
    long result = words[0];
    __asm__ volatile("syscall"
                     : "+a"(result)
                     : "D"(words[1]), "S"(words[2]), "d"(words[3]), "r"(fourth), "r"(fifth),
                       "r"(sixth)
                     : "rcx", "r11", "memory");
    return result < 0 ? -1 : result;
}

static size_t length_of(const char *text) {
    size_t length = 0;
    while (((const volatile char *)text)[length]) {
        length++;
    }
    return length;
}

static char *find_variable(const char *name) {
    for (char **entry = environment; *entry; entry++) {
        size_t at = 0;
        while (name[at] && name[at] == (*entry)[at]) {
            at++;
        }
        if (!name[at] && (*entry)[at] == '=') {
            return *entry + at + 1;
        }
    }
    return NULL;
}

// What the markers' header wants of a C library.
#undef errno
#define errno error_number
#define getenv find_variable
#define strlen length_of
#define pthread_atfork(prepare, parent, child) (void)(child)
#define KERNEL(...) call_kernel((long[7]){__VA_ARGS__})
#define syscall(...) PICK(__VA_ARGS__, 0, 0, 0)
#define PICK(number, first, second, ...) KERNEL(number, (long)(first), second)
#define clock_gettime(clock, time)                                                                 \
    (*(time) = (struct timespec){0}, KERNEL(SYS_clock_gettime, clock, (long)(time)))
#define close(file) KERNEL(SYS_close, file)
#define fcntl(...) KERNEL(SYS_fcntl, __VA_ARGS__)
#define ftruncate(...) KERNEL(SYS_ftruncate, __VA_ARGS__)
#define getpid() KERNEL(SYS_getpid)
// NOLINTNEXTLINE(performance-no-int-to-ptr)
#define mmap(place, ...) ((void *)KERNEL(SYS_mmap, (long)(place), __VA_ARGS__))
#define munmap(place, size) KERNEL(SYS_munmap, (long)(place), size)
#define sendmsg(file, message, flags) KERNEL(SYS_sendmsg, file, (long)(message), flags)
#define socket(...) ((int)KERNEL(SYS_socket, __VA_ARGS__))

#include "../../markers/include/frameperf.h"

FRAME void simulate(void) { spin(2000000); }

FRAME void decode_texture(void) { spin(30000000); }

FRAME void draw_frame(int number) {
    FRAMEPERF_SECTION_BEGIN("physics");
    simulate();
    frameperf_section_end();
    if (number % 10 == 0) {
        FRAMEPERF_SECTION_BEGIN("load");
        if (number % 20 == 0) {
            struct timespec pause = {0, 30000000};
            KERNEL(SYS_nanosleep, (long)&pause);
        } else {
            decode_texture();
        }
        frameperf_section_end();
    }
}

// The stack starts with the count of arguments, the arguments, a null and the environment.
FRAME void play(char **stack) {
    environment = stack + (long)stack[0] + 2;
    for (int number = 1; number <= 60; number++) {
        frameperf_frame_begin(16666667);
        draw_frame(number);
        frameperf_frame_end();
    }
    KERNEL(SYS_exit_group, 0);
}

__asm__(".text\n"
        ".globl _start\n"
        ".type _start, @function\n"
        "_start:\n"
        ".cfi_startproc\n"
        ".cfi_undefined rip\n"
        "mov %rsp, %rdi\n"
        "call play\n"
        "hlt\n"
        ".cfi_endproc\n"
        ".size _start, . - _start\n");

#endif
