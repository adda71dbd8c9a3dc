// An engine's systems. Any of them may be the planted one, the hot one or a bursty one, and their
// names and code give no hint of which.
#pragma once

#include <fcntl.h>
#include <unistd.h>

#include <array>
#include <cstdlib>
#include <ctime>

#define OUT_OF_LINE __attribute__((noinline))

inline double clock_ms(clockid_t clock = CLOCK_MONOTONIC) {
    timespec time{};
    clock_gettime(clock, &time);
    return static_cast<double>(time.tv_sec) * 1e3 + static_cast<double>(time.tv_nsec) / 1e6;
}

inline timespec to_timespec(double ms) {
    auto ns = static_cast<long long>(ms * 1e6);
    return {static_cast<time_t>(ns / 1000000000), static_cast<long>(ns % 1000000000)};
}

enum class Act { compute, sleep, file };

struct Order {
    Act act;
    double ms;
};

inline __attribute__((always_inline)) void carry_out(Order order, double salt) {
    if (order.act == Act::sleep) {
        timespec length = to_timespec(order.ms);
        nanosleep(&length, nullptr);
    } else if (order.act == Act::file) {
        static std::array<char, 1 << 16> block;
        int file = open("save.bin", O_WRONLY | O_CREAT, 0600);
        for (double end = clock_ms() + order.ms; clock_ms() < end;) {
            if (pwrite(file, block.data(), block.size(), 0) < 0 || fdatasync(file) != 0) {
                abort();
            }
        }
        close(file);
    } else {
        volatile double value = 1;
        double end = clock_ms(CLOCK_THREAD_CPUTIME_ID) + order.ms;
        while (clock_ms(CLOCK_THREAD_CPUTIME_ID) < end) {
            for (int step = 0; step < 12000; step++) {
                value = value * 0.999 + salt;
            }
        }
    }
    __asm__ volatile("");
}

// engines.py reads the names from here. The salt keeps the linker from folding them into one.
#define SYSTEMS(X)       \
    X(step_physics, 1)   \
    X(blend_poses, 2)    \
    X(cull_scene, 3)     \
    X(plan_routes, 4)    \
    X(decode_texture, 5) \
    X(sort_sprites, 6)   \
    X(write_save, 7)     \
    X(mix_audio, 8)      \
    X(run_scripts, 9)    \
    X(build_mesh, 10)

#define DEFINE(name, salt) \
    extern "C" OUT_OF_LINE inline void name(Order order) { carry_out(order, salt); }
SYSTEMS(DEFINE)

using System = void (*)(Order);
#define LIST(name, salt) name,
inline const std::array systems = {SYSTEMS(LIST)};
