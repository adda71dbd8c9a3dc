// An app for the adb rig with a slow start: it waits in `await_config`, then computes in
// `inflate_layout`, shows its first frame, computes in `load_feed` and is fully drawn. From then on
// it runs `animate`. A second process, if one is started, runs `sync_accounts`.
// It also writes the lines that Android's system server would log, in a time zone 5:45 from UTC.
//
// Usage: slow_start reports|silent|crashes WAIT_MS WORK_MS
#include "workload.h"

#include <string.h>
#include <sys/time.h>

enum { ZONE_S = 20700, LATER_WORK_MS = 100 };

static const char *package;
static double launched_ms;

static double wall_ms(void) {
    struct timeval now;
    gettimeofday(&now, NULL);
    return (double)now.tv_sec * 1e3 + (double)now.tv_usec / 1e3;
}

// Begins a line, which closing the file sends in one piece.
static FILE *log_line(const char *tag) {
    FILE *log = fopen("/rig/log", "a");
    require(log != NULL, "the log");
    long ms = (long)wall_ms(), seconds = ms / 1000 + ZONE_S;
    fprintf(log, "01-01 %02ld:%02ld:%02ld.%03ld   612   640 I %s: ", seconds / 3600 % 24,
            seconds / 60 % 60, seconds % 60, ms % 1000, tag);
    return log;
}

static void log_drawn(const char *how) {
    FILE *log = log_line("ActivityTaskManager");
    long ms = (long)(wall_ms() - launched_ms);
    fprintf(log, "%s %s/.MainActivity: +%lds%ldms\n", how, package, ms / 1000, ms % 1000);
    fclose(log);
}

FRAME static void await_config(double ms) {
    usleep((useconds_t)(ms * 1000));
    NO_TAIL_CALL();
}

FRAME static void inflate_layout(double ms) { spin_ms(ms); }

FRAME static void load_feed(void) { spin_ms(LATER_WORK_MS); }

FRAME static void animate(void) { spin_ms(5); }

FRAME static void sync_accounts(void) { spin_ms(5); }

// Zygote would start it, so it is no child of the first process.
static void run_service(void) {
    for (;;) {
        sync_accounts();
        usleep(20000);
    }
}

int main(int argc, char **argv) {
    package = argv[0];
    if (strchr(package, ':')) {
        run_service();
    }
    const char *launched = getenv("APP_LAUNCHED");
    require(launched && argc == 4, "the launch");
    launched_ms = atof(launched) * 1e3;
    FILE *log = log_line("am_proc_start");
    fprintf(log, "[0,%d,%u,%s,top-activity,{%s/.MainActivity}]\n", getpid(), getuid(), package,
            package);
    fclose(log);

    // The test says when the recorder has attached, however loaded the machine is.
    while (access("go", F_OK) != 0) {
        usleep(5000);
    }
    await_config(ms_argument(argc, argv, 2));
    inflate_layout(ms_argument(argc, argv, 3));
    if (strcmp(argv[1], "crashes") == 0) {
        log = log_line("am_crash");
        fprintf(log, "[%d,0,%s,0,Native crash,Aborted,unknown,0]\n", getpid(), package);
        fclose(log);
        return 1;
    }
    log_drawn("Displayed");
    load_feed();
    if (strcmp(argv[1], "reports") == 0) {
        log_drawn("Fully drawn");
    }
    for (;;) {
        animate();
        usleep(10000);
    }
}
