// Times the functions that `frameperf record --time-functions` names. C99 or C++11, GCC or Clang.
//
// Include it in one file of the program or library, and compile the code of interest with
// -finstrument-functions. It needs frameperf.h beside it.
// SPDX-License-Identifier: MIT OR Apache-2.0
#ifndef FRAMEPERF_TIMING_H
#define FRAMEPERF_TIMING_H

#include "frameperf.h"

#if defined(__linux__) && !defined(FRAMEPERF_DISABLE)

// The layout is that of markers/src/timing.rs.
#define FRAMEPERF_IGNORED_ (UINT64_C(1) << 63)
enum {
    FRAMEPERF_SHORTEST_ = 4,
    FRAMEPERF_KNOWN_ = 5,
    FRAMEPERF_IS_FULL_ = 6,
    FRAMEPERF_FUNCTION_COUNT_ = 1 << 16,
    FRAMEPERF_KEYS_ = FRAMEPERF_BYTES_ / 8,
    FRAMEPERF_TALLIES_ = FRAMEPERF_KEYS_ + FRAMEPERF_FUNCTION_COUNT_,
    FRAMEPERF_TALLY_WORDS_ = 8,
    FRAMEPERF_TIMING_BYTES_ =
        8 * (FRAMEPERF_TALLIES_ + FRAMEPERF_FUNCTION_COUNT_ * FRAMEPERF_TALLY_WORDS_),
    FRAMEPERF_FIRST_SEEN_ = 0,
    FRAMEPERF_CALLS_ = 1,
    FRAMEPERF_RETURNS_ = 2,
    FRAMEPERF_ELAPSED_ = 3,
    FRAMEPERF_OVERHEAD_ = 4,
    FRAMEPERF_LONGEST_ = 5,
    FRAMEPERF_TINY_CALLS_ = 6,
    FRAMEPERF_TICKS_PER_NS_ = 256,
    FRAMEPERF_CALL_BEGIN_ = 6,
    FRAMEPERF_CALL_END_ = 7,
    FRAMEPERF_PROBES_ = 32,
    FRAMEPERF_DEPTH_ = 128,
    // What our own hooks cost, in ticks: a timed call as it sees itself and as its callers see it,
    // and an ignored call.
    FRAMEPERF_OWN_COST_ = 8,
    FRAMEPERF_TIMED_COST_ = 9,
    FRAMEPERF_IGNORED_COST_ = 10
};

#define FRAMEPERF_ADD_(place, value) __atomic_fetch_add(&(place), value, __ATOMIC_RELAXED)

// Where a hook was called. Calls that longjmp or an exception cut short may never reach the exit
// hook, and only this tells them from those that still run.
struct frameperf_place_ {
    uintptr_t function, caller, hook_caller, stack;
};

struct frameperf_call_ {
    struct frameperf_place_ place;
    uint64_t start, overhead_before;
    // What recursive calls inside this one have already added to the function's totals.
    uint64_t added_elapsed, added_overhead;
    int index;
    // The nearest open call of the same function, or -1.
    int outer;
};

struct frameperf_timer_ {
    frameperf_word_ *buffer;
    // The stack of a hook that is running, which a signal handler's hooks must not disturb.
    volatile uintptr_t busy_at;
    // The ticks that hooks have taken from this thread.
    uint64_t overhead;
    int depth;
    struct frameperf_call_ calls[FRAMEPERF_DEPTH_];
};

struct frameperf_timing_ {
    frameperf_word_ *buffer;
    int has_failed;
    int follows_forks;
    int was_timed_before_fork;
    frameperf_word_ shortest_before_fork;
};

extern struct frameperf_timing_ frameperf_timing_v1_;
extern __thread struct frameperf_timer_ frameperf_timer_v1_;
__attribute__((weak, visibility("hidden"))) struct frameperf_timing_ frameperf_timing_v1_;
__attribute__((weak, visibility("hidden"))) __thread struct frameperf_timer_ frameperf_timer_v1_;

#ifdef __cplusplus
extern "C" {
#endif

#define FRAMEPERF_HOOK_ __attribute__((weak, used, noinline, no_instrument_function))
FRAMEPERF_HOOK_ void __cyg_profile_func_enter(void *function, void *caller);
FRAMEPERF_HOOK_ void __cyg_profile_func_exit(void *function, void *caller);

FRAMEPERF_INLINE_ frameperf_word_ *frameperf_tally_(frameperf_word_ *buffer, int index) {
    return buffer + FRAMEPERF_TALLIES_ + (size_t)index * FRAMEPERF_TALLY_WORDS_;
}

// Claims an empty key, unless another thread is faster, and returns what the key then holds.
FRAMEPERF_COLD_ uint64_t frameperf_claim_(struct frameperf_timer_ *timer, int index, uint64_t key) {
    uint64_t found = 0, now = frameperf_now_();
    if (!FRAMEPERF_SWAP_IF_(timer->buffer[FRAMEPERF_KEYS_ + index], found, key)) {
        return found;
    }
    FRAMEPERF_STORE_(frameperf_tally_(timer->buffer, index)[FRAMEPERF_FIRST_SEEN_], now);
    __atomic_fetch_add(&timer->buffer[FRAMEPERF_KNOWN_], 1, __ATOMIC_RELEASE);
    // Touching new pages takes far longer than a hook.
    timer->overhead += (frameperf_now_() - now) * FRAMEPERF_TICKS_PER_NS_;
    return key;
}

// The function's index, or -1 if it is not timed. A new one is timed until the recorder objects.
FRAMEPERF_INLINE_ int frameperf_index_(struct frameperf_timer_ *timer, uintptr_t function) {
    uint32_t hash = (uint32_t)function * 0x9e3779b1u >> 16;
    for (uint32_t step = 0; step < FRAMEPERF_PROBES_; step++) {
        int index = (int)((hash + step) % FRAMEPERF_FUNCTION_COUNT_);
        uint64_t key = __atomic_load_n(&timer->buffer[FRAMEPERF_KEYS_ + index], __ATOMIC_RELAXED);
        if (__builtin_expect(!key, 0)) {
            key = frameperf_claim_(timer, index, function);
        }
        if ((key & ~FRAMEPERF_IGNORED_) == function) {
            return key & FRAMEPERF_IGNORED_ ? -1 : index;
        }
    }
    FRAMEPERF_STORE_(timer->buffer[FRAMEPERF_IS_FULL_], 1);
    return -1;
}

// Forgets the innermost call, and tells the call around it what the totals already hold.
FRAMEPERF_INLINE_ void frameperf_pop_(struct frameperf_timer_ *timer) {
    struct frameperf_call_ *call = &timer->calls[--timer->depth];
    if (call->outer >= 0) {
        timer->calls[call->outer].added_elapsed += call->added_elapsed;
        timer->calls[call->outer].added_overhead += call->added_overhead;
    }
}

// How many open calls can still be running when a new one begins at `here`.
FRAMEPERF_INLINE_ int frameperf_living_(struct frameperf_timer_ *timer,
                                        const struct frameperf_place_ *here) {
    int living = timer->depth;
    for (int at = living; at-- > 0 && timer->calls[at].place.stack <= here->stack;) {
        const struct frameperf_place_ *old = &timer->calls[at].place;
        // An inlined function shares its host's stack and caller, but has a hook call of its own.
        if (old->stack < here->stack || old->caller != here->caller ||
            old->hook_caller == here->hook_caller) {
            living = at;
        }
    }
    return living;
}

FRAMEPERF_INLINE_ void frameperf_begin_call_(struct frameperf_timer_ *timer, int index,
                                             const struct frameperf_place_ *here) {
    frameperf_word_ *tally = frameperf_tally_(timer->buffer, index);
    for (int living = frameperf_living_(timer, here); timer->depth > living;) {
        frameperf_pop_(timer);
    }
    int outer = timer->depth - 1;
    while (outer >= 0 && timer->calls[outer].index != index) {
        outer--;
    }
    FRAMEPERF_ADD_(tally[FRAMEPERF_CALLS_], 1);
    if (timer->depth == FRAMEPERF_DEPTH_) {
        // Deep recursion loses nothing, since the outer call's time includes it.
        FRAMEPERF_ADD_(tally[FRAMEPERF_RETURNS_], (uint64_t)(outer >= 0));
        timer->overhead += timer->buffer[FRAMEPERF_OWN_COST_];
        return;
    }
    struct frameperf_call_ *call = &timer->calls[timer->depth++];
    call->place = *here;
    call->index = index;
    call->outer = outer;
    call->added_elapsed = call->added_overhead = 0;
    call->overhead_before = timer->overhead;
    call->start = frameperf_now_();
}

// Which open call returns at `here`, or -1 if its beginning went unseen.
FRAMEPERF_INLINE_ int frameperf_returning_(struct frameperf_timer_ *timer,
                                           const struct frameperf_place_ *here) {
    // A compiler may jump to the hook, once the function has given up its stack.
    int has_left = here->hook_caller == here->caller, found = -1;
    if (timer->depth == FRAMEPERF_DEPTH_ &&
        here->stack < timer->calls[FRAMEPERF_DEPTH_ - 1].place.stack) {
        return -1;
    }
    for (int at = timer->depth; at-- > 0;) {
        const struct frameperf_place_ *open = &timer->calls[at].place;
        int is_deeper = open->stack < here->stack;
        if (has_left && !is_deeper) {
            break;
        }
        if (open->function == here->function && open->caller == here->caller) {
            found = at;
            if (!is_deeper) {
                break;
            }
        }
    }
    return found;
}

FRAMEPERF_INLINE_ void frameperf_end_call_(struct frameperf_timer_ *timer,
                                           const struct frameperf_place_ *here) {
    frameperf_word_ *buffer = timer->buffer;
    uint64_t now = frameperf_now_(), lease = FRAMEPERF_LOAD_(buffer[FRAMEPERF_LEASE_]);
    if (now > lease && FRAMEPERF_SWAP_IF_(buffer[FRAMEPERF_LEASE_], lease, 0)) {
        frameperf_push_(buffer, now, FRAMEPERF_LAPSE_, 0);
    }
    int at = frameperf_returning_(timer, here);
    if (at < 0) {
        return;
    }
    while (timer->depth > at + 1) {
        frameperf_pop_(timer);
    }
    struct frameperf_call_ *call = &timer->calls[at];
    frameperf_word_ *tally = frameperf_tally_(buffer, call->index);
    uint64_t elapsed = now - call->start;
    uint64_t overhead = timer->overhead - call->overhead_before + buffer[FRAMEPERF_OWN_COST_];
    FRAMEPERF_ADD_(tally[FRAMEPERF_ELAPSED_], elapsed - call->added_elapsed);
    FRAMEPERF_ADD_(tally[FRAMEPERF_OVERHEAD_], overhead - call->added_overhead);
    FRAMEPERF_ADD_(tally[FRAMEPERF_RETURNS_], 1);
    uint64_t overhead_ns = overhead / FRAMEPERF_TICKS_PER_NS_;
    uint64_t net = elapsed > overhead_ns ? elapsed - overhead_ns : 0;
    FRAMEPERF_ADD_(tally[FRAMEPERF_TINY_CALLS_], (uint64_t)(net < 10 * overhead_ns));
    uint64_t longest = FRAMEPERF_LOAD_(tally[FRAMEPERF_LONGEST_]);
    while (net > longest && !FRAMEPERF_SWAP_IF_(tally[FRAMEPERF_LONGEST_], longest, net)) {
    }
    if (net >= FRAMEPERF_LOAD_(buffer[FRAMEPERF_SHORTEST_])) {
        frameperf_push_(buffer, call->start, FRAMEPERF_CALL_BEGIN_, (uint64_t)call->index);
        frameperf_push_(buffer, now, FRAMEPERF_CALL_END_, (uint64_t)call->index);
    }
    call->added_elapsed = elapsed;
    call->added_overhead = overhead;
    frameperf_pop_(timer);
    timer->overhead += buffer[FRAMEPERF_TIMED_COST_];
}

// The ticks that an empty function takes, as its caller sees it and as its own hooks do. These are
// medians, which an interruption does not move.
FRAMEPERF_COLD_ void frameperf_measure_(void *function, frameperf_word_ *tally, uint64_t costs[2]) {
    enum { ROUNDS = 15, CALLS = 64 };
    uint64_t sorted[2][ROUNDS];
    for (int round = 0; round < ROUNDS; round++) {
        uint64_t before = tally[FRAMEPERF_ELAPSED_], start = frameperf_now_();
        for (int call = 0; call < CALLS; call++) {
            __cyg_profile_func_enter(function, NULL);
            __cyg_profile_func_exit(function, NULL);
        }
        uint64_t end = frameperf_now_(), clock = frameperf_now_() - end;
        uint64_t times[2] = {end - start > clock ? end - start - clock : 0,
                             tally[FRAMEPERF_ELAPSED_] - before};
        for (int kind = 0; kind < 2; kind++) {
            int at = round;
            for (; at > 0 && sorted[kind][at - 1] > times[kind]; at--) {
                sorted[kind][at] = sorted[kind][at - 1];
            }
            sorted[kind][at] = times[kind];
        }
    }
    for (int kind = 0; kind < 2; kind++) {
        costs[kind] = sorted[kind][ROUNDS / 2] * FRAMEPERF_TICKS_PER_NS_ / CALLS;
    }
}

// Runs the real hooks on a buffer that no one else has yet.
FRAMEPERF_COLD_ void frameperf_calibrate_(struct frameperf_timer_ *timer, frameperf_word_ *buffer) {
    uintptr_t busy_at = timer->busy_at;
    uint64_t timed[2], ignored[2];
    buffer[FRAMEPERF_LEASE_] = buffer[FRAMEPERF_SHORTEST_] = UINT64_MAX;
    timer->buffer = buffer;
    timer->busy_at = 0;
    // The buffer's address is no function's.
    int index = frameperf_index_(timer, (uintptr_t)buffer);
    frameperf_word_ *tally = frameperf_tally_(buffer, index);
    frameperf_measure_(buffer, tally, timed);
    buffer[FRAMEPERF_KEYS_ + index] |= FRAMEPERF_IGNORED_;
    frameperf_measure_(buffer, tally, ignored);
    timer->busy_at = busy_at;
    timer->buffer = NULL;
    tally[FRAMEPERF_FIRST_SEEN_] = buffer[FRAMEPERF_LEASE_] = 0;
    buffer[FRAMEPERF_TIMED_COST_] = timed[0];
    buffer[FRAMEPERF_OWN_COST_] = timed[1];
    buffer[FRAMEPERF_IGNORED_COST_] = ignored[0];
}

FRAMEPERF_COLD_ void frameperf_restart_timing_(void) {
    struct frameperf_timing_ *timing = &frameperf_timing_v1_;
    if (timing->buffer) {
        timing->was_timed_before_fork = timing->buffer[FRAMEPERF_LEASE_] > frameperf_now_();
        timing->shortest_before_fork = timing->buffer[FRAMEPERF_SHORTEST_];
    }
    timing->buffer = frameperf_timer_v1_.buffer = NULL;
    frameperf_timer_v1_.depth = 0;
    frameperf_thread_v1_.tid = 0;
}

FRAMEPERF_COLD_ void frameperf_open_timing_(struct frameperf_timer_ *timer) {
    struct frameperf_timing_ *timing = &frameperf_timing_v1_;
    int file = frameperf_create_file_(FRAMEPERF_TIMING_BYTES_);
    void *memory = mmap(NULL, FRAMEPERF_TIMING_BYTES_, PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
    if (memory == MAP_FAILED) {
        FRAMEPERF_STORE_(timing->has_failed, 1);
    } else {
        frameperf_word_ *buffer = (frameperf_word_ *)memory, *none = NULL;
        if (!__atomic_exchange_n(&timing->follows_forks, 1, __ATOMIC_RELAXED)) {
            pthread_atfork(NULL, NULL, frameperf_restart_timing_);
        }
        frameperf_calibrate_(timer, buffer);
        const char *invitation = getenv("FRAMEPERF_MARKERS");
        const char *shortest = invitation ? strchr(invitation, '+') : NULL;
        buffer[FRAMEPERF_SHORTEST_] =
            shortest ? strtoull(shortest, NULL, 10) : timing->shortest_before_fork;
        frameperf_sign_(buffer);
        if (shortest ? frameperf_hand_over_(file) : timing->was_timed_before_fork) {
            frameperf_lease_(buffer);
        }
        if (FRAMEPERF_SWAP_IF_(timing->buffer, none, buffer)) {
            return;
        }
        munmap(memory, FRAMEPERF_TIMING_BYTES_);
    }
    if (file >= 0) {
        close(file);
    }
}

FRAMEPERF_COLD_ void frameperf_start_timer_(struct frameperf_timer_ *timer) {
    struct frameperf_timing_ *timing = &frameperf_timing_v1_;
    if (!FRAMEPERF_LOAD_(timing->buffer) && !FRAMEPERF_LOAD_(timing->has_failed)) {
        int saved = errno;
        frameperf_open_timing_(timer);
        errno = saved;
    }
    timer->buffer = FRAMEPERF_LOAD_(timing->buffer);
}

FRAMEPERF_INLINE_ int frameperf_is_timing_(struct frameperf_timer_ *timer) {
    if (timer->buffer && __atomic_load_n(&timer->buffer[FRAMEPERF_LEASE_], __ATOMIC_RELAXED)) {
        return 1;
    }
    timer->depth = 0;
    return 0;
}

// Whether a hook may run. It may not in a signal handler that interrupted another hook.
FRAMEPERF_INLINE_ int frameperf_enter_hook_(struct frameperf_timer_ *timer, uintptr_t stack) {
    if (stack < timer->busy_at) {
        return 0;
    }
    timer->busy_at = stack;
    __atomic_signal_fence(__ATOMIC_SEQ_CST);
    return 1;
}

FRAMEPERF_INLINE_ void frameperf_leave_hook_(struct frameperf_timer_ *timer) {
    __atomic_signal_fence(__ATOMIC_SEQ_CST);
    timer->busy_at = 0;
}

#define FRAMEPERF_HERE_(function, caller)                                                          \
    {(uintptr_t)(function), (uintptr_t)(caller), (uintptr_t)__builtin_return_address(0),           \
     (uintptr_t)__builtin_dwarf_cfa()}

void __cyg_profile_func_enter(void *function, void *caller) {
    // Or a library's calls would go to glibc's empty hooks. G++ ignores the attribute here.
    __asm__(".protected __cyg_profile_func_enter");
    struct frameperf_timer_ *timer = &frameperf_timer_v1_;
    struct frameperf_place_ here = FRAMEPERF_HERE_(function, caller);
    if (!frameperf_enter_hook_(timer, here.stack)) {
        return;
    }
    if (__builtin_expect(!timer->buffer, 0)) {
        frameperf_start_timer_(timer);
    }
    if (frameperf_is_timing_(timer)) {
        int index = frameperf_index_(timer, here.function);
        if (index < 0) {
            timer->overhead += timer->buffer[FRAMEPERF_IGNORED_COST_];
        } else {
            frameperf_begin_call_(timer, index, &here);
        }
    }
    frameperf_leave_hook_(timer);
}

void __cyg_profile_func_exit(void *function, void *caller) {
    __asm__(".protected __cyg_profile_func_exit");
    struct frameperf_timer_ *timer = &frameperf_timer_v1_;
    struct frameperf_place_ here = FRAMEPERF_HERE_(function, caller);
    if (!frameperf_enter_hook_(timer, here.stack)) {
        return;
    }
    // The innermost call may have begun before the recorder chose to ignore its function.
    if (frameperf_is_timing_(timer) &&
        ((timer->depth > 0 && timer->calls[timer->depth - 1].place.function == here.function) ||
         frameperf_index_(timer, here.function) >= 0)) {
        frameperf_end_call_(timer, &here);
    }
    frameperf_leave_hook_(timer);
}

#ifdef __cplusplus
}
#endif

#endif
#endif
