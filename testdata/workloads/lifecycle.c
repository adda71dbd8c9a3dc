// lifecycle MS PROGRAM: forks a child that works, renames itself, works and becomes `PROGRAM MS`.
#include "workload.h"

#include <sys/prctl.h>
#include <sys/wait.h>

FRAME void after_fork(double ms) { spin_ms(ms); }

FRAME void after_rename(double ms) { spin_ms(ms); }

FRAME void in_parent(double ms) { spin_ms(ms); }

int main(int argc, char **argv) {
    require(argc == 3, "usage: lifecycle MS PROGRAM");
    double ms = ms_argument(argc, argv, 1);
    if (fork() == 0) {
        after_fork(ms);
        prctl(PR_SET_NAME, "renamed");
        after_rename(ms);
        execl(argv[2], argv[2], argv[1], NULL);
        require(false, "exec");
    }
    int status;
    require(wait(&status) > 0 && status == 0, "the child");
    // By now the child has replaced its copy of these mappings, and has gone.
    in_parent(ms);
    return 0;
}
