// A game engine of any shape, with one planted fault. engines.py chooses its NAME=VALUE arguments.
//
// It writes frames.log: each frame's length in ms by its own clock, and 1 if the fault was in it.
// As `engine rival=1 ...` it is instead another program, which takes the CPUs when the game says.
#include <sys/resource.h>

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <cstdio>
#include <map>
#include <random>
#include <vector>

#include "../../../markers/include/frameperf.h"
#include "systems.h"
#include "threads.h"

extern "C" void glXSwapBuffers(uintptr_t period, unsigned long window);

namespace {

std::map<std::string, std::string> settings;

const std::string &word(const char *name) { return settings.at(name); }
double number(const char *name) { return atof(word(name).c_str()); }
int count(const char *name) { return atoi(word(name).c_str()); }
void play(const char *role, Order order) { systems.at(count(role))(order); }

double between(double low, double high) {
    thread_local std::mt19937 random(count("seed"));
    return std::uniform_real_distribution<>(low, high)(random);
}

void pause_for(double ms) {
    timespec length = to_timespec(ms);
    nanosleep(&length, nullptr);
}

bool is_planted(int frame) {
    int since = frame - count("first");
    return since >= 0 && frame <= count("last") && since % count("every") == 0;
}

Jobs jobs;
Queue<int> render_queue(1), stream_requests(1), stream_answers(1);
std::mutex world;
int rival_pipe = -1;
std::atomic<double> rivals_until{0};

// Takes every CPU for a while each time that a byte arrives.
void compete(int pipe) {
    static Queue<double> orders(64);
    int threads = 3 * static_cast<int>(std::thread::hardware_concurrency());
    for (int index = 0; index < threads; index++) {
        start_thread("Backup", [] {
            for (;;) {
                for (double end = orders.take(); clock_ms() < end;) {
                    play("rival_system", {Act::compute, 0.2});
                }
            }
        });
    }
    for (char byte = 0; read(pipe, &byte, 1) == 1;) {
        double end = clock_ms() + number("ms");
        for (int index = 0; index < threads; index++) {
            orders.put(end);
        }
    }
}

OUT_OF_LINE void update_world(int frame) {
    if (number("usual_ms") > 0) {
        play("planted", {Act::compute, number("usual_ms")});
    }
    if (!is_planted(frame)) {
        return;
    }
    const std::string &fault = word("fault");
    if (fault == "starvation") {
        rivals_until = clock_ms() + number("ms");
        if (write(rival_pipe, "", 1) != 1) {
            abort();
        }
    } else {
        Act act = fault == "sleep" ? Act::sleep : fault == "file" ? Act::file : Act::compute;
        play("planted", {act, number("ms") * between(0.8, 1.2)});
    }
    __asm__ volatile("");
}

void stream() {
    for (;;) {
        int frame = stream_requests.take();
        std::lock_guard lock(world);
        stream_answers.put(frame);
        update_world(frame);
    }
}

OUT_OF_LINE void simulate(int frame) {
    const std::string &threading = word("threading");
    play("hot", {Act::compute, number("hot_ms") * between(0.9, 1.1)});
    if (between(0, 1) < 0.1) {
        play("bursty", {Act::compute, number("burst_ms") * between(0.3, 1)});
    }
    if (threading == "single" || threading == "pipelined") {
        update_world(frame);
    } else if (threading == "lock") {
        stream_requests.put(frame);
        stream_answers.take();
        jobs.add([] { std::lock_guard lock(world); });
        jobs.complete("block");
    } else {
        jobs.add([frame] { update_world(frame); });
        for (int index = 0; index < 3; index++) {
            jobs.add([] { play("job", {Act::compute, between(0.2, 0.5)}); });
        }
        jobs.complete(threading);
    }
    __asm__ volatile("");
}

OUT_OF_LINE void hold_rate(double until, bool spins) {
    timespec wake = to_timespec(spins ? until - number("spin_ms") : until);
    clock_nanosleep(CLOCK_MONOTONIC, TIMER_ABSTIME, &wake, nullptr);
    while (spins && clock_ms() < until) {
    }
}

struct Logged {
    double start, end;
    bool is_planted;
};

void write_logs(const std::vector<Logged> &frames, double period) {
    FILE *log = fopen("frames.log", "w"), *latency = fopen("latency.txt", "w");
    if (log == nullptr || latency == nullptr) {
        abort();
    }
    fprintf(latency, "%.0f\n", period * 1e6);
    for (const Logged &frame : frames) {
        fprintf(log, "%f %d\n", frame.end - frame.start, frame.is_planted ? 1 : 0);
        fprintf(latency, "%.0f\t%.0f\t%.0f\n", frame.start * 1e6, frame.end * 1e6, frame.end * 1e6);
    }
    fclose(log);
    fclose(latency);
}

OUT_OF_LINE void show_frames() {
    const std::string &pacing = word("pacing"), &source = word("source");
    double period = 1000 / number("fps"), due = clock_ms(), start = due;
    auto vsync = static_cast<uintptr_t>(pacing == "vsync" ? period * 1e6 : 0);
    bool is_marked = source == "begin" || source == "begin-end";
    std::vector<Logged> frames;
    for (int frame = 1; frame <= count("frames"); frame++) {
        if (is_marked) {
            start = clock_ms();
            frameperf_frame_begin(count("budget_ns"));
        }
        if (word("threading") == "pipelined") {
            render_queue.take();
        } else {
            simulate(frame);
        }
        play("draw", {Act::compute, number("draw_ms")});
        double end = clock_ms();
        if (source == "begin-end") {
            frameperf_frame_end();
        }
        if (pacing == "sleep" || pacing == "spin") {
            due = std::max(due + period, clock_ms());
            hold_rate(due, pacing == "spin");
        }
        // A present call's frame ends where the call begins, and the display's where it returns.
        end = source == "presents" ? clock_ms() : end;
        if (source != "times") {
            glXSwapBuffers(vsync, 1);
        } else if (vsync != 0) {
            hold_rate(std::ceil(clock_ms() / period) * period, false);
        }
        end = source == "begin" || source == "times" ? clock_ms() : end;
        bool is_starved = start < rivals_until && rivals_until - number("ms") < end;
        bool has_fault = word("fault") == "starvation" ? is_starved : is_planted(frame);
        frames.push_back({start, end, has_fault});
        start = end;
    }
    write_logs(frames, period);
}

} // namespace

int main(int argc, char **argv) { // NOLINT(bugprone-exception-escape): an error ends the engine.
    for (int index = 1; index < argc; index++) {
        std::string argument = argv[index];
        size_t equals = argument.find('=');
        settings[argument.substr(0, equals)] = argument.substr(equals + 1);
    }
    if (count("rival") != 0) {
        compete(open("rival.fifo", O_RDONLY));
        _exit(0);
    }
    if (word("fault") == "starvation") {
        rival_pipe = open("rival.fifo", O_RDWR);
        if (word("rivals") == "own") {
            start_thread("Backup", [] { compete(rival_pipe); });
        }
        // Threads that start from here on inherit it.
        setpriority(PRIO_PROCESS, gettid(), 10);
    }
    jobs.start(count("workers"));
    start_thread("Streamer", stream);
    start_thread("Audio", [] {
        for (;; pause_for(5)) {
            play("audio", {Act::compute, 0.1});
        }
    });
    start_thread("Background", [] {
        setpriority(PRIO_PROCESS, gettid(), 19);
        for (;; pause_for(between(40, 200))) {
            play("background", {Act::compute, between(5, 40)});
        }
    });
    // A game loads its first level here.
    pause_for(150);
    if (word("threading") == "pipelined") {
        start_thread("Render", [] {
            show_frames();
            _exit(0);
        });
    }
    for (int frame = 1; word("threading") == "pipelined"; frame++) {
        simulate(frame);
        render_queue.put(frame);
    }
    show_frames();
    _exit(0);
}
