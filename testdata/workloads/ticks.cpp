// A server without a screen: TICKS calls of `Server::tick`, of which every 20th also runs `compact`.
//
// Usage: ticks TICKS [hopping|forked|debugged]
// Each tick then runs on a new thread, or all in a child; or all breakpoints are taken already.
#include "workload.h"

#include <linux/hw_breakpoint.h>
#include <linux/perf_event.h>
#include <sys/syscall.h>

#include <string>
#include <thread>

FRAME static void compact() { spin_ms(80); }

FRAME void never_called() { NO_TAIL_CALL(); }

struct Server {
    long ticks = 0;

    FRAME void tick() {
        spin_ms(2);
        if (++ticks % 20 == 10) {
            compact();
        }
        usleep(14000);
    }
};

// As a debugger does.
static void take_all_breakpoints() {
    perf_event_attr attr{};
    attr.type = PERF_TYPE_BREAKPOINT;
    attr.size = sizeof attr;
    attr.bp_type = HW_BREAKPOINT_X;
    attr.bp_addr = reinterpret_cast<uintptr_t>(&never_called);
    attr.bp_len = sizeof(long);
    attr.exclude_kernel = 1;
    while (syscall(SYS_perf_event_open, &attr, 0, -1, -1, 0) >= 0) {
    }
    puts("ready");
    fflush(stdout);
}

int main(int argc, char **argv) {
    long ticks = number_argument(argc, argv, 1);
    std::string mode = argc > 2 ? argv[2] : "";
    if (mode == "debugged") {
        take_all_breakpoints();
    }
    // A server reads its settings here.
    usleep(300000);
    if (mode == "forked" && fork() != 0) {
        return 0;
    }
    Server server;
    while (server.ticks < ticks) {
        if (mode == "hopping") {
            std::thread(&Server::tick, &server).join();
        } else {
            server.tick();
        }
    }
    return 0;
}
