// crowd IDLE BUSY MS: starts IDLE threads that only sleep, and prints a line.
//
// When standard input ends, BUSY new threads work for MS each, one after another.
#include "workload.h"

#include <pthread.h>

static double work_ms;

FRAME void *busy_work(void *unused) {
    spin_ms(work_ms);
    return unused;
}

FRAME void early_work(void) {
    while (!input_ended()) {
        spin(around(200000));
        usleep(1000);
    }
}

static void *sleep_for_ever(void *unused) {
    pause();
    return unused;
}

static pthread_t start(void *(*function)(void *)) {
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, (size_t)256 << 10);
    pthread_t thread;
    require(pthread_create(&thread, &attributes, function, NULL) == 0, "pthread_create");
    return thread;
}

int main(int argc, char **argv) {
    work_ms = ms_argument(argc, argv, 3);
    for (long idle = number_argument(argc, argv, 1); idle > 0; idle--) {
        start(sleep_for_ever);
    }
    puts("started");
    fflush(stdout);
    early_work();
    for (long busy = number_argument(argc, argv, 2); busy > 0; busy--) {
        pthread_join(start(busy_work), NULL);
    }
    return 0;
}
