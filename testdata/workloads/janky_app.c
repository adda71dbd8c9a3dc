// An app for the adb rig: draws FRAMES frames at 60 Hz, then idles. Every frame runs `simulate`,
// and every fifth `decode_texture` too. It logs each frame in its folder, in the words of each of
// Android's tools, and the rig's stand-ins answer from those logs.
//
// Usage: janky_app view|surface FRAMES
#include "workload.h"

#include <inttypes.h>
#include <string.h>

#define N "%" PRId64 ","

static const int64_t PERIOD = 16666666;
static const int64_t SECOND = 1000000000;
// How long the rig's device has been suspended, by which its trace clock is ahead.
static const int64_t SUSPENDED_S = 5000;
// A game makes its surface anew at this frame, as on a rotation.
enum { NEW_SURFACE_AT = 100 };

typedef struct {
    int64_t number, vsync, start, end;
} Frame;

static int64_t now(void) {
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return time.tv_sec * SECOND + time.tv_nsec;
}

static int64_t next_vsync(int64_t time) { return (time / PERIOD + 1) * PERIOD; }

static FILE *open_log(const char *name) {
    FILE *log = fopen(name, "w");
    require(log && setvbuf(log, NULL, _IOLBF, 0) == 0, name);
    return log;
}

static void trace(FILE *log, const char *section) {
    int64_t time = now();
    fprintf(log, "game-%d (%5d) [000] ...1 %" PRId64 ".%06" PRId64 ": tracing_mark_write: %c|%d%s%s\n",
            getpid(), getpid(), time / SECOND + SUSPENDED_S, time % SECOND / 1000,
            section ? 'B' : 'E', getpid(), section ? "|" : "", section ? section : "");
}

static void log_row_29(FILE *log, Frame frame) {
    int64_t start = frame.start, end = frame.end;
    fprintf(log, "0," N N N "0," N N N N N N N N N "0,0,\n", frame.vsync, start / PERIOD * PERIOD,
            INT64_MAX, start, start, start, start, end, end, end, end, end);
}

// The start time comes before the interval, as in the rows of a real device.
static void log_row_35(FILE *log, Frame frame) {
    int64_t start = frame.start, end = frame.end;
    fprintf(log, "0," N N N "0," N N N N N N N N N N N N "0,0," N N "0," N "\n", frame.number,
            frame.vsync, start / PERIOD * PERIOD, start, start, start, start, frame.vsync + PERIOD,
            start, PERIOD, end, end, end, end, end, end, end, end);
}

FRAME static void simulate(void) { spin_ms(2); }

FRAME static void decode_texture(void) { spin_ms(40); }

int main(int argc, char **argv) {
    long count = number_argument(argc, argv, 2);
    bool has_surface = strcmp(argv[1], "surface") == 0;
    FILE *rows_29 = open_log("framestats.29"), *rows_35 = open_log("framestats.35");
    FILE *sections = open_log("sections"), *presents = open_log(has_surface ? "layer.1" : "layer.0");
    for (Frame frame = {.number = 1}; frame.number <= count; frame.number++) {
        frame.vsync = next_vsync(now());
        struct timespec wake = {frame.vsync / SECOND, frame.vsync % SECOND};
        clock_nanosleep(CLOCK_MONOTONIC, TIMER_ABSTIME, &wake, NULL);
        frame.start = now();
        simulate();
        if (frame.number % 5 == 0) {
            trace(sections, "loadTextures");
            decode_texture();
            trace(sections, NULL);
        }
        frame.end = now();
        if (!has_surface) {
            log_row_29(rows_29, frame);
            log_row_35(rows_35, frame);
        } else if (frame.number == NEW_SURFACE_AT) {
            fclose(presents);
            unlink("layer.1");
            presents = open_log("layer.2");
        }
        fprintf(presents, "%" PRId64 "\t%" PRId64 "\t%" PRId64 "\n", frame.end,
                next_vsync(frame.end), frame.end);
    }
    fclose(open_log("done"));
    return pause();
}
