// marks MODE: marks three frames, and then does what MODE says. Also valid C++.
#include "workload.h"

#include "../../markers/include/frameperf.h"

#include <signal.h>
#include <sys/wait.h>

static void three_frames(void) {
    for (int i = 0; i < 3; i++) {
        frameperf_frame_begin(5000000);
        FRAMEPERF_SECTION_BEGIN("step");
        frameperf_section_end();
        frameperf_frame_end();
    }
}

int main(int argc, char **argv) {
    const char *mode = argc > 1 ? argv[1] : "";
    three_frames();
    if (!strcmp(mode, "crash")) {
        frameperf_frame_begin(0);
        raise(SIGKILL);
    } else if (!strcmp(mode, "fork")) {
        if (fork() == 0) {
            three_frames();
            execl(argv[0], argv[0], (char *)NULL);
        }
        wait(NULL);
    } else if (!strcmp(mode, "forever")) {
        while (!input_ended() && usleep(10000) == 0) {
            three_frames();
        }
    }
    return 0;
}
