// server: two threads work until standard input ends. Prints the helper thread's id once it runs.
#include "workload.h"

#include <pthread.h>

// Rests between slices, to leave the recorder room on a small machine.
INLINE void serve(void) {
    while (!input_ended()) {
        spin(around(1000000));
        usleep(1000);
    }
}

FRAME void main_work(void) { serve(); }

FRAME void *helper_work(void *unused) {
    pthread_setname_np(pthread_self(), "helper");
    printf("%d\n", gettid());
    fflush(stdout);
    serve();
    return unused;
}

int main(void) {
    pthread_t helper;
    require(pthread_create(&helper, NULL, helper_work, NULL) == 0, "pthread_create");
    main_work();
    return pthread_join(helper, NULL);
}
