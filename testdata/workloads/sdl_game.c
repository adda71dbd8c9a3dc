// A game that knows nothing of frameperf. It loads SDL late, as engines do, and draws FRAMES frames
// at about 60 Hz, of which every 20th also runs `load_level`.
//
// Usage: sdl_game opengl|surface FRAMES [NEXT PROGRAM AND ITS ARGUMENTS]
// With 0 frames, it draws until its input ends. With MARK set, it marks every other frame.
// With SLOW_EXIT set, it rests for 2.5 s after its last frame, and exits with that status.
#include "workload.h"

#include <dlfcn.h>
#include <string.h>

#include "../../markers/include/frameperf.h"

enum { INIT_VIDEO = 0x20, SIDE = 64 };

static void *sdl;

static void *function(const char *name) {
    void *found = dlsym(sdl, name);
    require(found != NULL, name);
    return found;
}

#define CALL(result, name, ...) ((result(*)(__VA_ARGS__))function(#name))

FRAME static void simulate(void) { spin_ms(2); }

FRAME static void load_level(void) { spin_ms(80); }

int main(int argc, char **argv) {
    long frames = number_argument(argc, argv, 2);
    bool uses_opengl = strcmp(argv[1], "opengl") == 0;
    setenv("SDL_RENDER_DRIVER", "opengl", 1);
    setenv("SDL_FRAMEBUFFER_ACCELERATION", "0", 1);
    sdl = dlopen("libSDL2-2.0.so.0", RTLD_NOW);
    require(sdl && CALL(int, SDL_Init, unsigned)(INIT_VIDEO) == 0, "SDL");
    void *window = CALL(void *, SDL_CreateWindow, const char *, int, int, int, int, unsigned)(
        "game", 0, 0, SIDE, SIDE, 0);
    void *canvas = uses_opengl
                       ? CALL(void *, SDL_CreateRenderer, void *, int, unsigned)(window, -1, 0)
                       : CALL(void *, SDL_GetWindowSurface, void *)(window);
    require(canvas != NULL, "a window to draw in");
    puts("ready");
    fflush(stdout);
    // A game loads its assets here.
    usleep(300000);
    for (long frame = 1; frames ? frame <= frames : !input_ended(); frame++) {
        if (getenv("MARK") && frame % 2 == 1) {
            frameperf_frame_begin(0);
        }
        simulate();
        if (frame % 20 == 10) {
            load_level();
        }
        usleep(14000);
        if (uses_opengl) {
            CALL(void, SDL_RenderPresent, void *)(canvas);
        } else {
            CALL(int, SDL_UpdateWindowSurface, void *)(window);
        }
    }
    if (argc > 3) {
        // Long enough for a recorder to have read all that this program did.
        usleep(100000);
        execv(argv[3], argv + 3);
        require(false, "exec");
    }
    const char *slow_exit = getenv("SLOW_EXIT");
    if (slow_exit) {
        usleep(2500000);
        return (int)strtol(slow_exit, NULL, 10);
    }
    return 0;
}
