// A library to preload into a game: it counts the game's frames, and makes some of them slow.
//
// It wraps a call that the game makes once in each frame. scripts/games links it to export only
// that call, so that the game and the profiler see no other change.
//
//   HITCH_LOG      a file that gets a line for each frame: IS_PLANTED CLOCK_MONOTONIC_NS
//   HITCH_EVERY    every so many frames, planted_hitch runs first
//   HITCH_SECONDS  if set, the game exits so long after its first frame; some never end otherwise
#include "../../testdata/workloads/workload.h"

#include <dlfcn.h>
#include <fcntl.h>
#include <limits.h>

#define SECOND_NS 1000000000LL

// Long enough to stand out from software rendering on a busy machine.
enum { HITCH_MS = 100 };

FRAME static void planted_hitch(void) { spin_ms(HITCH_MS); }

static const char *setting(const char *name) {
    const char *value = getenv(name);
    require(value != NULL, name);
    return value;
}

static long long now_ns(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return now.tv_sec * SECOND_NS + now.tv_nsec;
}

static void count_frame(void) {
    static long frames, every;
    static long long end_ns;
    static int log;
    // Not in a constructor, which would also run in the profiler and in launcher scripts.
    if (frames == 0) {
        const char *seconds = getenv("HITCH_SECONDS");
        end_ns = seconds ? now_ns() + atol(seconds) * SECOND_NS : LLONG_MAX;
        every = atol(setting("HITCH_EVERY"));
        require(every > 0, "HITCH_EVERY must be positive");
        log = open(setting("HITCH_LOG"), O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0644);
        require(log >= 0, "HITCH_LOG cannot be written");
    }
    if (now_ns() > end_ns) {
        // A game's exit handlers do not expect to run in the middle of a frame.
        _exit(0);
    }
    frames++;
    // Half a period in, so that a round number of frames does not end on a hitch.
    bool is_planted = frames % every == every / 2;
    dprintf(log, "%d %lld\n", is_planted, now_ns());
    if (is_planted) {
        planted_hitch();
    }
}

// Declares `real`, the function that the enclosing one hides.
#define FIND_REAL(name)                                                                            \
    static __typeof__(name) *real;                                                                 \
    if (!real) {                                                                                   \
        real = (__typeof__(name) *)dlsym(RTLD_NEXT, #name);                                        \
        require(real != NULL, #name " is missing");                                                \
    }

void glClear(unsigned mask) {
    FIND_REAL(glClear)
    count_frame();
    real(mask);
}

void SDL_GL_SwapWindow(void *window) {
    FIND_REAL(SDL_GL_SwapWindow)
    count_frame();
    real(window);
}

void SDL_RenderPresent(void *renderer) {
    FIND_REAL(SDL_RenderPresent)
    count_frame();
    real(renderer);
}

// A program that looks up its graphics calls at run time bypasses a preloaded library. But in each
// frame it reads events until none is left, which the next two count.

int XPending(void *display) {
    FIND_REAL(XPending)
    int events = real(display);
    if (events == 0) {
        count_frame();
    }
    return events;
}

void *xcb_poll_for_event(void *connection) {
    FIND_REAL(xcb_poll_for_event)
    void *event = real(connection);
    if (!event) {
        count_frame();
    }
    return event;
}
