// fibers MS: works for so long in each of five fibers, which begin in different ways, and then in
// assembly whose table is wrong. For x86-64.
#include <stdint.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <time.h>
#include <ucontext.h>

enum { STACK_SIZE = 1 << 16 };

static long duration_ms;
static volatile uint64_t sink;
static ucontext_t home, fiber;

// `enter` runs a function on another stack, with the given return address. `enter_by_call` calls it
// from code with no table, and `misleading` claims that it has its return address where a zero is.
void enter(void *top, void (*function)(void), uintptr_t return_address);
void enter_by_call(void *top, void (*function)(void), uintptr_t unused);
void misleading(long count);
void finish(void);
__asm__(".text\n"
        "enter: mov %rdi, %rsp; push %rdx; jmp *%rsi\n"
        "enter_by_call: mov %rdi, %rsp; call *%rsi; ud2\n"
        ".fill 8, 1, 0x90; finish: ud2\n"
        ".type misleading, @function\n"
        "misleading: .cfi_startproc; push $0; push $0; .cfi_def_cfa_offset 16\n"
        "1: dec %rdi; jnz 1b; add $16, %rsp; ret; .cfi_endproc\n"
        ".size misleading, . - misleading\n");

static long cpu_ms(void) {
    struct timespec time;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &time);
    return time.tv_sec * 1000 + time.tv_nsec / 1000000;
}

__attribute__((noinline)) static void work(void) {
    for (long end = cpu_ms() + duration_ms; cpu_ms() < end;) {
        for (int step = 0; step < 1000000; step++) {
            sink += step;
        }
    }
}

#define FIBER(name)                                    \
    __attribute__((noinline)) static void name(void) { \
        work();                                        \
        sink += __LINE__;                              \
        setcontext(&home);                             \
        abort();                                       \
    }
FIBER(of_makecontext)
FIBER(over_zero)
FIBER(over_mark)
FIBER(over_function)
FIBER(after_call)

static void run(void (*how)(void *, void (*)(void), uintptr_t), void (*function)(void), uintptr_t below) {
    volatile int is_done = 0;
    char *stack = mmap(NULL, STACK_SIZE, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    getcontext(&home);
    if (!is_done) {
        is_done = 1;
        how(stack + STACK_SIZE - 64, function, below);
    }
}

int main(int argc, char **argv) {
    duration_ms = argc > 1 ? atol(argv[1]) : 100;
    // Above this stack lie the frames of main's callers, which are not the fiber's.
    char stack[STACK_SIZE];
    getcontext(&fiber);
    fiber.uc_stack = (stack_t){.ss_sp = stack, .ss_size = sizeof stack};
    makecontext(&fiber, of_makecontext, 0);
    swapcontext(&home, &fiber);
    run(enter, over_zero, 0);
    run(enter, over_mark, 0xdeaddeaddeaddead);
    run(enter, over_function, (uintptr_t)finish);
    run(enter_by_call, after_call, 0);
    for (long end = cpu_ms() + duration_ms; cpu_ms() < end;) {
        misleading(1000000);
    }
    return 0;
}
