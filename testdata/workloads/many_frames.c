// many_frames FRAMES: marks frames of some 10 µs, with a section each. Every 20th is late, since it
// waits for a thread that runs decode_texture.
#include "workload.h"

#include <pthread.h>

#include "../../markers/include/frameperf.h"

enum { BUDGET_NS = 50000, EVERY = 20 };

static int jobs[2], results[2];

FRAME static void physics(void) { spin(8000); }

FRAME static void decode_texture(void) { spin(100000); }

static void *work(void *unused) {
    for (char job; read(jobs[0], &job, 1) == 1;) {
        decode_texture();
        require(write(results[1], &job, 1) == 1, "a result");
    }
    return unused;
}

int main(int argc, char **argv) {
    long frames = number_argument(argc, argv, 1);
    pthread_t worker;
    require(!pipe(jobs) && !pipe(results) && !pthread_create(&worker, NULL, work, NULL), "a worker");
    for (long frame = 1; frame <= frames; frame++) {
        frameperf_frame_begin(BUDGET_NS);
        {
            FRAMEPERF_SCOPE("physics");
            physics();
        }
        char job = 0;
        if (frame % EVERY == 0) {
            require(write(jobs[1], &job, 1) == 1 && read(results[0], &job, 1) == 1, "a job");
        }
        frameperf_frame_end();
        // Lets the recorder empty the markers' buffer.
        if (frame % 1000 == 0) {
            usleep(10000);
        }
    }
    return 0;
}
