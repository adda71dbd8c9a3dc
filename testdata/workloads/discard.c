// discard HZ COMMAND...: has the kernel take dwarf samples of a command, and never reads them. It
// prints how many there were. What this costs the command, no recorder can save.
#include "workload.h"

#include <linux/perf_event.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <sys/wait.h>

// The kernel shortens the stack copy so that a sample is as large as a record can be.
enum { SAMPLE_BYTES = 65528, RING_BYTES = 4 << 20, MAX_CPUS = 4096 };

#if defined(__x86_64__)
#define REGISTERS 0xff01ff
#elif defined(__aarch64__)
#define REGISTERS 0x1ffffffff
#else
#define REGISTERS 0xffff
#endif

int main(int argc, char **argv) {
    require(argc > 2, "a command is missing");
    // Only the child calls exec, so only its inherited copies are switched on.
    struct perf_event_attr attr = {
        .type = PERF_TYPE_SOFTWARE,
        .size = sizeof attr,
        .config = PERF_COUNT_SW_TASK_CLOCK,
        .sample_freq = (uint64_t)number_argument(argc, argv, 1),
        .sample_type = PERF_SAMPLE_IP | PERF_SAMPLE_TID | PERF_SAMPLE_TIME | PERF_SAMPLE_CPU |
                       PERF_SAMPLE_PERIOD | PERF_SAMPLE_REGS_USER | PERF_SAMPLE_STACK_USER,
        .sample_regs_user = REGISTERS,
        .sample_stack_user = SAMPLE_BYTES,
        .disabled = 1,
        .inherit = 1,
        .exclude_kernel = 1,
        .freq = 1,
        .enable_on_exec = 1,
    };
    static const struct perf_event_mmap_page *rings[MAX_CPUS];
    long cpus = sysconf(_SC_NPROCESSORS_ONLN);
    require(cpus <= MAX_CPUS, "too many CPUs");
    for (long cpu = 0; cpu < cpus; cpu++) {
        int event = (int)syscall(SYS_perf_event_open, &attr, 0, cpu, -1, PERF_FLAG_FD_CLOEXEC);
        require(event >= 0, "perf_event_open");
        // A ring that is mapped read-only never fills: the kernel writes over the oldest samples.
        rings[cpu] = mmap(NULL, RING_BYTES + getpagesize(), PROT_READ, MAP_SHARED, event, 0);
        require(rings[cpu] != MAP_FAILED, "cannot map a ring; raise `ulimit -l`");
    }
    pid_t child = fork();
    if (child == 0) {
        execvp(argv[2], argv + 2);
        require(false, "cannot run the command");
    }
    int status = 0;
    require(child > 0 && waitpid(child, &status, 0) == child && status == 0, "the command failed");
    uint64_t bytes = 0;
    for (long cpu = 0; cpu < cpus; cpu++) {
        bytes += rings[cpu]->data_head;
    }
    printf("%llu\n", (unsigned long long)(bytes / SAMPLE_BYTES));
    return 0;
}
