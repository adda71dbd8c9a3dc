// demo [--fault KIND] [--log FILE] [FRAMES [EVERY [LIST]]]: a toy game at 60 Hz, which marks its
// frames.
//
// Every frame spends most of its time in find_collisions, and is on time. Every EVERY-th frame (0:
// none) also runs decode_texture, and is late. The file LIST gets those frames' numbers, from 1.
// Work is measured in CPU time, so each function gets the same samples on any machine.
//
// --fault chooses what makes those frames late:
//   busy      decode_texture
//   lock      the thread "worker" holds a mutex while it runs rebuild_navmesh
//   starve    threads named "rival" run compress_replay on the game's CPU
//   syscalls  reseed_particles makes a burst of system calls
//   freeze    only the last frame is planted: it waits for the mutex until the game exits, 1 s later
// --log writes a line for each frame that ends: NUMBER IS_PLANTED THREAD_CPU_MS.
#include "workload.h"

#include "../../markers/include/frameperf.h"
#include "demo_faults.h"

enum { PARTICLES = 300, SIDE = 256, RADIUS = 6, FRAME_NS = 16666667, SECOND_NS = 1000000000 };

struct particle {
    float x, y, dx, dy;
};

static struct particle particles[PARTICLES];
static unsigned char screen[SIDE][SIDE];
static volatile unsigned char texture[SIDE][SIDE];

static float bounce(float position, float speed) {
    float next = position + speed;
    return next < RADIUS || next >= SIDE - RADIUS - 1 ? -speed : speed;
}

FRAME void move_particles(void) {
    for (struct particle *p = particles; p < particles + PARTICLES; p++) {
        p->dx = bounce(p->x, p->dx);
        p->dy = bounce(p->y, p->dy);
        p->x += p->dx;
        p->y += p->dy;
    }
}

// The hottest function, and yet no frame is late because of it.
FRAME void find_collisions(void) {
    for (struct particle *a = particles; a < particles + PARTICLES; a++) {
        for (struct particle *b = particles; b < a; b++) {
            float dx = a->x - b->x, dy = a->y - b->y;
            if (dx * dx + dy * dy < RADIUS) {
                a->dx = -a->dx;
                b->dy = -b->dy;
            }
        }
    }
}

FRAME void step_physics(void) {
    FOR_MS(3.5) {
        move_particles();
        find_collisions();
    }
}

FRAME void find_path(void) { spin(around(50000)); }

FRAME void pick_target(void) { spin(around(25000)); }

FRAME void update_enemies(void) {
    FOR_MS(1) {
        pick_target();
        find_path();
    }
}

FRAME void update_world(void) {
    FRAMEPERF_SCOPE("update");
    step_physics();
    update_enemies();
}

// The planted mistake: it belongs on another thread.
FRAME void decode_texture(void) {
    unsigned state = 1;
    for (int y = 0; y < SIDE; y++) {
        for (int x = 1; x < SIDE; x++) {
            state = state * 1103515245 + 12345;
            texture[y][x] = (unsigned char)(texture[y][x - 1] + (state >> 24));
        }
    }
}

FRAME void load_sprite_sheet(void) {
    FRAMEPERF_SCOPE("load");
    FOR_MS(28) { decode_texture(); }
}

FRAME int compare_depth(const void *a, const void *b) {
    float first = ((const struct particle *)a)->y, second = ((const struct particle *)b)->y;
    return (first > second) - (first < second);
}

FRAME void sort_by_depth(void) {
    qsort(particles, PARTICLES, sizeof *particles, compare_depth);
    NO_TAIL_CALL();
}

FRAME void draw_sprite(const struct particle *p) {
    for (int y = -RADIUS; y <= RADIUS; y++) {
        for (int x = -RADIUS; x <= RADIUS; x++) {
            screen[(int)p->y + y][(int)p->x + x] += 255 / (1 + x * x + y * y);
        }
    }
}

FRAME void draw_particles(void) {
    FOR_MS(1.5) {
        sort_by_depth();
        for (int i = 0; i < PARTICLES; i++) {
            draw_sprite(&particles[i]);
        }
    }
}

FRAME void draw_hud(void) { spin_ms(0.4); }

FRAME void render_scene(bool needs_sprites) {
    FRAMEPERF_SCOPE("render");
    memset(screen, 0, sizeof screen);
    if (needs_sprites) {
        load_sprite_sheet();
    }
    draw_particles();
    draw_hud();
}

// Returns the frame's CPU time.
FRAME double run_frame(enum fault fault) {
    if (fault == STARVE) {
        call_rivals();
    }
    frameperf_frame_begin(FRAME_NS);
    double started = thread_cpu_ms();
    if (fault == LOCK || fault == FREEZE) {
        query_navmesh();
    } else if (fault == SYSCALLS) {
        reseed_particles();
    }
    update_world();
    render_scene(fault == BUSY);
    double cpu_ms = thread_cpu_ms() - started;
    frameperf_frame_end();
    if (fault == STARVE) {
        dismiss_rivals();
    }
    return cpu_ms;
}

FRAME void wait_for_vsync(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    int64_t time = (int64_t)now.tv_sec * SECOND_NS + now.tv_nsec;
    struct timespec rest = {0, (long)(FRAME_NS - time % FRAME_NS)};
    nanosleep(&rest, NULL);
}

FRAME void mix_audio(void) { spin_ms(0.5); }

FRAME void *audio_loop(void *unused) {
    pthread_setname_np(pthread_self(), "audio");
    while (usleep(10000) == 0) {
        mix_audio();
    }
    return unused;
}

int main(int argc, char **argv) {
    enum fault fault = BUSY;
    FILE *log = NULL;
    for (; argc > 2 && strncmp(argv[1], "--", 2) == 0; argc -= 2, argv += 2) {
        if (strcmp(argv[1], "--fault") == 0) {
            fault = fault_named(argv[2]);
        } else {
            require(strcmp(argv[1], "--log") == 0, "the options are --fault and --log");
            log = fopen(argv[2], "w");
            require(log, "cannot write the log");
        }
    }
    long frames = argc > 1 ? number_argument(argc, argv, 1) : 300;
    long every = argc > 2 ? number_argument(argc, argv, 2) : 20;
    FILE *list = argc > 3 ? fopen(argv[3], "w") : NULL;
    require(list || argc <= 3, "cannot write the list");
    for (int i = 0; i < PARTICLES; i++) {
        particles[i] = (struct particle){(float)around(160), (float)around(160),
                                         (float)around(100) / 100, (float)around(100) / 100};
    }
    pthread_t audio;
    require(pthread_create(&audio, NULL, audio_loop, NULL) == 0, "pthread_create");
    start_fault_threads(fault);
    for (long number = 1; number <= frames; number++) {
        bool is_planted = fault == FREEZE ? number == frames : every > 0 && number % every == 0;
        if (is_planted && list) {
            fprintf(list, "%ld\n", number);
        }
        wait_for_vsync();
        double cpu_ms = run_frame(is_planted ? fault : NO_FAULT);
        if (log) {
            fprintf(log, "%ld %d %.3f\n", number, is_planted, cpu_ms);
        }
    }
    return 0;
}
