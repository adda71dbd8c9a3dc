// What makes the demo's planted frames late, other than work of their own.
#include <fcntl.h>
#include <pthread.h>
#include <sched.h>
#include <semaphore.h>
#include <string.h>

// Repeats the statement that follows for `ms` milliseconds of CPU time.
#define FOR_MS(ms) for (double end = thread_cpu_ms() + (ms); thread_cpu_ms() < end;)

enum fault { NO_FAULT, BUSY, LOCK, STARVE, SYSCALLS, FREEZE, FAULT_COUNT };

// With so many rivals, a frame gets a seventh of its CPU.
enum { RIVALS = 6 };

static pthread_mutex_t navmesh_lock = PTHREAD_MUTEX_INITIALIZER;
static sem_t work_is_wanted, navmesh_is_locked;
static pthread_t rivals[RIVALS];
static cpu_set_t all_cpus;
static int rivals_compete;

static enum fault fault_named(const char *name) {
    static const char *const names[] = {"", "busy", "lock", "starve", "syscalls", "freeze"};
    int fault = BUSY;
    while (fault < FAULT_COUNT && strcmp(name, names[fault]) != 0) {
        fault++;
    }
    require(fault < FAULT_COUNT, "--fault takes busy, lock, starve, syscalls or freeze");
    return (enum fault)fault;
}

static void wait_for(sem_t *semaphore) {
    while (sem_wait(semaphore) != 0) {
    }
}

FRAME void rebuild_navmesh(void) {
    FOR_MS(30) { spin(around(100000)); }
}

// The game is stuck for a second, and is then ended as a watchdog would end it.
FRAME void wait_for_server(void) {
    sleep(1);
    exit(0);
}

FRAME void *worker_loop(void *never_unlocks) {
    pthread_setname_np(pthread_self(), "worker");
    for (;;) {
        wait_for(&work_is_wanted);
        pthread_mutex_lock(&navmesh_lock);
        sem_post(&navmesh_is_locked);
        if (never_unlocks) {
            wait_for_server();
        }
        rebuild_navmesh();
        pthread_mutex_unlock(&navmesh_lock);
    }
    return NULL;
}

FRAME void query_navmesh(void) {
    sem_post(&work_is_wanted);
    wait_for(&navmesh_is_locked);
    pthread_mutex_lock(&navmesh_lock);
    pthread_mutex_unlock(&navmesh_lock);
    NO_TAIL_CALL();
}

FRAME void compress_replay(void) {
    while (__atomic_load_n(&rivals_compete, __ATOMIC_RELAXED)) {
        spin(around(10000));
    }
}

FRAME void *rival_loop(void *unused) {
    pthread_setname_np(pthread_self(), "rival");
    for (;;) {
        wait_for(&work_is_wanted);
        compress_replay();
    }
    return unused;
}

// Only planted frames are pinned, so that the others can still avoid a busy CPU.
static void call_rivals(void) {
    cpu_set_t here;
    CPU_ZERO(&here);
    CPU_SET(sched_getcpu(), &here);
    require(sched_setaffinity(0, sizeof here, &here) == 0, "sched_setaffinity");
    __atomic_store_n(&rivals_compete, 1, __ATOMIC_RELAXED);
    for (int i = 0; i < RIVALS; i++) {
        require(pthread_setaffinity_np(rivals[i], sizeof here, &here) == 0, "cannot pin a rival");
    }
    for (int i = 0; i < RIVALS; i++) {
        sem_post(&work_is_wanted);
    }
}

static void dismiss_rivals(void) {
    __atomic_store_n(&rivals_compete, 0, __ATOMIC_RELAXED);
    require(sched_setaffinity(0, sizeof all_cpus, &all_cpus) == 0, "sched_setaffinity");
}

// Thousands of reads that never block: nearly all of their time is the kernel's.
FRAME void reseed_particles(void) {
    static char seed[4096];
    int file = open("/dev/urandom", O_RDONLY);
    FOR_MS(28) { require(read(file, seed, sizeof seed) > 0, "cannot read /dev/urandom"); }
    close(file);
    NO_TAIL_CALL();
}

static void start_fault_threads(enum fault fault) {
    sem_init(&work_is_wanted, 0, 0);
    sem_init(&navmesh_is_locked, 0, 0);
    if (fault == LOCK || fault == FREEZE) {
        pthread_t worker;
        void *never_unlocks = fault == FREEZE ? &navmesh_lock : NULL;
        require(pthread_create(&worker, NULL, worker_loop, never_unlocks) == 0, "pthread_create");
    } else if (fault == STARVE) {
        require(sched_getaffinity(0, sizeof all_cpus, &all_cpus) == 0, "sched_getaffinity");
        for (int i = 0; i < RIVALS; i++) {
            require(pthread_create(&rivals[i], NULL, rival_loop, NULL) == 0, "pthread_create");
        }
    }
}
