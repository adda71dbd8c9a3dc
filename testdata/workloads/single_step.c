// single_step plain|signal|thread|clone|windows: saves its registers and stack after every instruction of
// a stretch of awkward code. x86-64 only.
//
// "windows" runs the entry point of "frames.dll", which windows_frames.c gives.
//
// The file "steps" gets, for each instruction, 17 registers in the order of perf's mask 0xff01ff,
// the size of the stack, and the stack. The file "maps" gets the mappings.
#include "workload.h"

#include <fcntl.h>
#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <ucontext.h>

// Registers hold addresses, and the one signal with a busy handler is raised on purpose.
// NOLINTBEGIN(performance-no-int-to-ptr, bugprone-signal-handler)

static int steps;
static char *stack_top;
static char child_stack[1 << 16] __attribute__((aligned(64)));

// Not through the C library, whose stubs the traced code must be the first to bind.
static void save(const void *bytes, size_t size) {
    long result = SYS_write;
    __asm__ volatile("syscall" : "+a"(result) : "D"(steps), "S"(bytes), "d"(size) : "rcx", "r11", "memory");
}

static void on_step(int signal_number, siginfo_t *info, void *context) {
    static const int order[] = {REG_RAX, REG_RBX, REG_RCX, REG_RDX, REG_RSI, REG_RDI,
                                REG_RBP, REG_RSP, REG_RIP, REG_R8,  REG_R9,  REG_R10,
                                REG_R11, REG_R12, REG_R13, REG_R14, REG_R15};
    (void)signal_number;
    (void)info;
    const greg_t *registers = ((ucontext_t *)context)->uc_mcontext.gregs;
    const char *sp = (const char *)registers[REG_RSP];
    if ((uintptr_t)stack_top - (uintptr_t)sp > sizeof child_stack) {
        return; // Another task's stack.
    }
    uint64_t head[18] = {[17] = stack_top - sp};
    for (int index = 0; index < 17; index++) {
        head[index] = registers[order[index]];
    }
    save(head, sizeof head);
    save(sp, stack_top - sp);
}

FRAME int compare(const void *left, const void *right) { return *(const int *)left - *(const int *)right; }

// GCC's rule for this frame reads memory.
FRAME void realigned(int count) {
    __attribute__((aligned(64))) char text[64];
    int numbers[count];
    for (int index = 0; index < count; index++) {
        numbers[index] = (int)around(100);
    }
    qsort(numbers, count, sizeof *numbers, compare);
    snprintf(text, sizeof text, "%d %s", numbers[0], "apples");
    __asm__ volatile("" : : "r"(text) : "memory");
}

// Flips the processor's trap flag.
__asm__(".text\n"
        "toggle_tracing:\n"
        ".cfi_startproc\n"
        "pushf\n"
        ".cfi_adjust_cfa_offset 8\n"
        "xorl $0x100, (%rsp)\n"
        "popf\n"
        ".cfi_adjust_cfa_offset -8\n"
        "ret\n"
        ".cfi_endproc\n");
void toggle_tracing(void);

FRAME void traced(void) {
    toggle_tracing();
    realigned(5);
    toggle_tracing();
    NO_TAIL_CALL();
}

FRAME void handler(int signal_number) {
    (void)signal_number;
    traced();
    NO_TAIL_CALL();
}

FRAME void *thread(void *unused) {
    // The thread's descriptor lies above its stack.
    stack_top = (char *)pthread_self();
    traced();
    return unused;
}

FRAME int child(void *unused) { return unused != NULL; }

FRAME void start_child(void) {
    stack_top = child_stack + sizeof child_stack;
    toggle_tracing();
    clone(child, stack_top - 64, SIGCHLD, NULL);
    toggle_tracing();
    require(wait(NULL) > 0, "clone");
}

typedef __attribute__((ms_abi)) int Callback(int value);
typedef __attribute__((ms_abi)) int WindowsEntry(Callback *callback, int value);

static uint32_t number_at(const char *bytes) {
    uint32_t number = 0;
    memcpy(&number, bytes, sizeof number);
    return number;
}

// Copies its sections into anonymous memory, as Wine does, and lists the first as a mapping.
static WindowsEntry *load_dll(int maps) {
    static char file[1 << 16];
    require(read(open("frames.dll", O_RDONLY), file, sizeof file) > 0, "frames.dll");
    const int all = PROT_READ | PROT_WRITE | PROT_EXEC;
    char *image = mmap(NULL, 2 * sizeof file, all, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    const char *header = file + number_at(file + 0x3c);
    const char *section = header + 24 + (uint16_t)number_at(header + 20);
    for (int index = 0; index < (uint16_t)number_at(header + 6); index++, section += 40) {
        char *start = image + number_at(section + 12);
        const uint32_t size = number_at(section + 16), offset = number_at(section + 20);
        memcpy(start, file + offset, size);
        if (index == 0) {
            dprintf(maps, "%lx-%lx r-xp %x 0 0 %s\n", (uintptr_t)start, (uintptr_t)start + size, offset,
                    realpath("frames.dll", NULL));
        }
    }
    return (WindowsEntry *)(image + number_at(header + 40));
}

FRAME __attribute__((ms_abi)) int call_back(int value) {
    realigned(2);
    return value & 15;
}

FRAME void trace_windows(WindowsEntry *enter) {
    // The first call binds the C library's functions, which would drown the Windows code.
    call_back(0);
    toggle_tracing();
    enter(call_back, 20);
    toggle_tracing();
    NO_TAIL_CALL();
}

int main(int argc, char **argv) {
    require(argc == 2, "an argument is missing");
    stack_top = (char *)argv;
    steps = creat("steps", 0600);
    const struct sigaction action = {.sa_sigaction = on_step, .sa_flags = SA_SIGINFO};
    require(steps >= 0 && sigaction(SIGTRAP, &action, NULL) == 0, "set-up");
    const int to = creat("maps", 0600);
    if (strcmp(argv[1], "windows") == 0) {
        trace_windows(load_dll(to));
    } else if (strcmp(argv[1], "signal") == 0) {
        signal(SIGUSR1, handler);
        raise(SIGUSR1);
    } else if (strcmp(argv[1], "thread") == 0) {
        pthread_t id;
        require(pthread_create(&id, NULL, thread, NULL) == 0, "pthread_create");
        pthread_join(id, NULL);
    } else if (strcmp(argv[1], "clone") == 0) {
        start_child();
    } else {
        traced();
    }
    char text[4096];
    const int from = open("/proc/self/maps", O_RDONLY);
    for (ssize_t size; (size = read(from, text, sizeof text)) > 0;) {
        require(write(to, text, size) == size, "write");
    }
    return 0;
}

// NOLINTEND(performance-no-int-to-ptr, bugprone-signal-handler)
