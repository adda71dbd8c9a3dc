// signals MS: works in a signal handler that interrupts a loop at any instruction.
#include "workload.h"

#include <signal.h>
#include <sys/time.h>

FRAME void handler_work(void) { spin(500000); }

FRAME void handler(int signal_number) {
    (void)signal_number;
    handler_work();
    NO_TAIL_CALL();
}

FRAME void interrupted(double ms) { spin_ms(ms); }

int main(int argc, char **argv) {
    const struct itimerval often = {{0, 1700}, {0, 1700}};
    require(signal(SIGPROF, handler) != SIG_ERR, "signal");
    require(setitimer(ITIMER_PROF, &often, NULL) == 0, "setitimer");
    interrupted(ms_argument(argc, argv, 1));
    return 0;
}
