// odd_names FRAMES: functions, threads and sections whose names are syntax to some reader.
//
// Each name below is that of a thread, of the function in which the thread spends 2 ms a frame, and
// of a section around that call. The threads run one after the other, each for FRAMES frames with a
// budget of 8 ms. In every fifth frame the function takes 12 ms. Needs GCC and GNU as.
#include "workload.h"

#include "../../markers/include/frameperf.h"

#include <pthread.h>
#include <sys/prctl.h>

// `symbol` is the name as it stands between the assembler's quotes.
#define ODD_FUNCTION(function, symbol)                  \
    void function(double ms) __asm__("\"" symbol "\""); \
    FRAME void function(double ms) { spin_ms(ms); }

ODD_FUNCTION(end_tag, "</script>")
ODD_FUNCTION(separator, "a;b")
ODD_FUNCTION(formula, "=1+1")
ODD_FUNCTION(quotes, "'\\\"&<")
ODD_FUNCTION(chinese, "渲染线程")
ODD_FUNCTION(not_utf8, "bad\xff\xfe")
ODD_FUNCTION(control_code, "esc\x1b[2J")

struct part {
    const char *name;
    void (*function)(double ms);
};

static struct part parts[] = {
    {"</script>", end_tag},
    {"a;b", separator},
    {"=1+1", formula},
    {"'\"&<", quotes},
    {"渲染线程", chinese},
    {"bad\xff\xfe", not_utf8},
    {"esc\x1b[2J", control_code},
};

static long frames;

FRAME void *play(void *argument) {
    const struct part *part = argument;
    prctl(PR_SET_NAME, part->name);
    for (long frame = 1; frame <= frames; frame++) {
        frameperf_frame_begin(8000000);
        frameperf_section_begin(frameperf_name(part->name));
        part->function(frame % 5 == 0 ? 12 : 2);
        frameperf_section_end();
        frameperf_frame_end();
    }
    return NULL;
}

int main(int argc, char **argv) {
    frames = number_argument(argc, argv, 1);
    for (size_t i = 0; i < sizeof parts / sizeof *parts; i++) {
        pthread_t thread;
        require(pthread_create(&thread, NULL, play, &parts[i]) == 0, "pthread_create");
        pthread_join(thread, NULL);
    }
    return 0;
}
