// tracer PROGRAM: runs PROGRAM one instruction at a time, between two SIGUSR2 that it sends itself.
//
// The file "steps" gets, for each instruction, the kernel's set of general registers and the stack,
// each after its size in 8 bytes. The file "maps" gets the mappings.
#include "workload.h"

#include <elf.h>
#include <fcntl.h>
#include <signal.h>
#include <sys/personality.h>
#include <sys/ptrace.h>
#include <sys/uio.h>
#include <sys/wait.h>

// ptrace takes numbers in its pointer arguments.
// NOLINTBEGIN(performance-no-int-to-ptr)

enum { MOST_STEPS = 20000, ARM_SET_SIZE = 18 * 4 };

static char buffer[1 << 15];

static int open_of(pid_t child, const char *name) {
    snprintf(buffer, sizeof buffer, "/proc/%d/%s", child, name);
    return open(buffer, O_RDONLY);
}

static void save(FILE *steps, const void *bytes, uint64_t size) {
    require(fwrite(&size, sizeof size, 1, steps) && fwrite(bytes, size, 1, steps), "write");
}

static void save_step(FILE *steps, pid_t child, int memory) {
    union {
        uint64_t arm64[34];
        uint32_t arm[18];
    } set;
    struct iovec vector = {&set, sizeof set};
    require(ptrace(PTRACE_GETREGSET, child, (void *)NT_PRSTATUS, &vector) == 0, "registers");
    const uint64_t sp = vector.iov_len == ARM_SET_SIZE ? set.arm[13] : set.arm64[31];
    const ssize_t size = pread(memory, buffer, sizeof buffer, (off_t)sp);
    require(size > 0, "stack");
    save(steps, &set, vector.iov_len);
    save(steps, buffer, size);
}

// The signal that next stops the child.
static intptr_t resume(pid_t child, int request, intptr_t signal_number) {
    int status = 0;
    require(ptrace(request, child, NULL, (void *)signal_number) == 0, "ptrace");
    require(waitpid(child, &status, 0) == child && WIFSTOPPED(status), "the program ended");
    return WSTOPSIG(status);
}

int main(int argc, char **argv) {
    require(argc == 2, "an argument is missing");
    const pid_t child = fork();
    if (child == 0) {
        // Keeps the stack short.
        personality(ADDR_NO_RANDOMIZE);
        ptrace(PTRACE_TRACEME, 0, NULL, NULL);
        execve(argv[1], argv + 1, argv + 2);
        return 1;
    }
    waitpid(child, NULL, 0);
    for (intptr_t pending = 0; pending != SIGUSR2;) {
        pending = resume(child, PTRACE_CONT, pending);
    }
    FILE *steps = fopen("steps", "w");
    const int memory = open_of(child, "mem");
    for (int count = 0; resume(child, PTRACE_SINGLESTEP, 0) == SIGTRAP; count++) {
        require(count < MOST_STEPS, "too many steps");
        save_step(steps, child, memory);
    }
    const int from = open_of(child, "maps"), to = creat("maps", 0600);
    for (ssize_t size; (size = read(from, buffer, sizeof buffer)) > 0;) {
        require(write(to, buffer, size) == size, "write");
    }
    kill(child, SIGKILL);
    return fclose(steps);
}

// NOLINTEND(performance-no-int-to-ptr)
