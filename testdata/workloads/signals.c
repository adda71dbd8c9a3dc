// signals MS: works in a signal handler that interrupts a loop at any instruction.
#include "workload.h"

#include <signal.h>
#include <sys/time.h>

// The signal comes on a tick of the kernel, in step with a sampler at 1000 Hz. Work that is shorter
// than a sampling period could fall between two samples every time.
FRAME void handler_work(void) { spin_ms(2.5); }

FRAME void handler(int signal_number) {
    (void)signal_number;
    handler_work();
    NO_TAIL_CALL();
}

FRAME void interrupted(double ms) { spin_ms(ms); }

int main(int argc, char **argv) {
    const struct itimerval often = {{0, 7000}, {0, 7000}};
    require(signal(SIGPROF, handler) != SIG_ERR, "signal");
    require(setitimer(ITIMER_PROF, &often, NULL) == 0, "setitimer");
    interrupted(ms_argument(argc, argv, 1));
    return 0;
}
