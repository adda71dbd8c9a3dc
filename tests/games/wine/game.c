// An OpenGL game for Windows. Some of its frames compute for long, and others sleep.
// game.exe FRAMES writes frames.log, with a line for each frame: 1 if it computes, or else 0.

#include <GL/gl.h>
#include <stdio.h>
#include <stdlib.h>
#include <windows.h>

#define KEPT __attribute__((noinline))

enum { HITCH_MS = 150, SLEEP_MS = 80, HITCH_EVERY = 60 };

static volatile unsigned long long sink;

static double now_ms(void) {
    LARGE_INTEGER count;
    LARGE_INTEGER frequency;
    QueryPerformanceCounter(&count);
    QueryPerformanceFrequency(&frequency);
    return 1000.0 * (double)count.QuadPart / (double)frequency.QuadPart;
}

static inline __attribute__((always_inline)) void spin(double ms) {
    for (double end = now_ms() + ms; now_ms() < end;) {
        for (int i = 0; i < 100000; i++) {
            sink += (unsigned)i;
        }
    }
}

KEPT static void step_physics(void) { spin(4); }

KEPT static void rebuild_navmesh(void) { spin(HITCH_MS); }

KEPT static void wait_for_save(void) {
    Sleep(SLEEP_MS);
    sink++;
}

KEPT static void draw(int frame) {
    glClearColor((float)(frame % 100) / 100, 0, 0, 1);
    glClear(GL_COLOR_BUFFER_BIT);
    glRectf(-0.5F, -0.5F, 0.5F, 0.5F);
    sink++;
}

static HDC open_window(void) {
    const PIXELFORMATDESCRIPTOR format = {
        .nSize = sizeof format,
        .nVersion = 1,
        .dwFlags = PFD_DRAW_TO_WINDOW | PFD_SUPPORT_OPENGL | PFD_DOUBLEBUFFER,
        .cColorBits = 24,
    };
    HWND window = CreateWindowA("STATIC", "game", WS_POPUP | WS_VISIBLE, 0, 0, 320, 240, 0, 0, 0, 0);
    HDC surface = GetDC(window);
    SetPixelFormat(surface, ChoosePixelFormat(surface, &format), &format);
    return wglMakeCurrent(surface, wglCreateContext(surface)) ? surface : NULL;
}

int main(int count, char **arguments) {
    const long frames = count > 1 ? strtol(arguments[1], NULL, 10) : 0;
    HDC surface = open_window();
    FILE *log = fopen("frames.log", "w");
    if (!surface || !log) {
        (void)fputs("no OpenGL context, or no log\n", stderr);
        return 1;
    }
    for (int frame = 1; frame <= frames; frame++) {
        MSG message;
        while (PeekMessageA(&message, 0, 0, 0, PM_REMOVE)) {
            DispatchMessageA(&message);
        }
        step_physics();
        const int is_planted = frame % HITCH_EVERY == HITCH_EVERY / 2;
        (void)fprintf(log, "%d\n", is_planted);
        if (is_planted) {
            rebuild_navmesh();
        }
        if (frame % HITCH_EVERY == HITCH_EVERY - 1) {
            wait_for_save();
        }
        draw(frame);
        SwapBuffers(surface);
    }
    return fclose(log);
}
