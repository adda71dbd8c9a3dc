// Marks frames and sections for the frameperf profiler. C99 or C++11, with GCC or Clang.
//
//     frameperf_frame_begin(16666667);      // the budget in nanoseconds, or 0
//     FRAMEPERF_SECTION_BEGIN("physics");   // or FRAMEPERF_SCOPE("physics"), up to the block's end
//     frameperf_section_end();
//     frameperf_frame_end();
//
// Include it wherever you like: there is nothing to link or to set up. Each library gets a buffer
// of its own. With FRAMEPERF_DISABLE defined, and on other systems than Linux, it does nothing.
// SPDX-License-Identifier: MIT OR Apache-2.0
#ifndef FRAMEPERF_H
#define FRAMEPERF_H

#include <stdint.h>

// The id of a name. It is valid in the library that asked for it.
typedef uint32_t frameperf_name_t;

#if defined(__linux__) && !defined(FRAMEPERF_DISABLE)

#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <stddef.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/un.h>
#include <time.h>
#include <unistd.h>

#ifndef CLOCK_MONOTONIC
#error "frameperf.h needs POSIX: compile with -std=gnu99 or later, or with -D_DEFAULT_SOURCE"
#endif

#if defined(__ANDROID__) && !defined(FRAMEPERF_ATRACE)
#define FRAMEPERF_ATRACE
#endif
#ifdef FRAMEPERF_ATRACE
#include <dlfcn.h>
#endif

// What ends in an underscore is private. The layout is that of markers/src/layout.rs.
#define FRAMEPERF_MAGIC_ UINT64_C(0x314b52414d505246)
enum {
    FRAMEPERF_PID_ = 1,
    FRAMEPERF_CREATED_ = 2,
    FRAMEPERF_LEASE_ = 3,
    FRAMEPERF_HEAD_ = 16,
    FRAMEPERF_NAMES_ = 32,
    FRAMEPERF_NAME_COUNT_ = 2048,
    FRAMEPERF_NAME_WORDS_ = 16,
    FRAMEPERF_NAME_BYTES_ = 119,
    FRAMEPERF_RING_ = FRAMEPERF_NAMES_ + FRAMEPERF_NAME_COUNT_ * FRAMEPERF_NAME_WORDS_,
    FRAMEPERF_EVENT_COUNT_ = 1 << 17,
    FRAMEPERF_BYTES_ = 8 * (FRAMEPERF_RING_ + 2 * FRAMEPERF_EVENT_COUNT_),
    FRAMEPERF_MAX_VALUE_ = (1 << 30) - 1,
    FRAMEPERF_FRAME_BEGIN_ = 1,
    FRAMEPERF_FRAME_END_ = 2,
    FRAMEPERF_SECTION_BEGIN_ = 3,
    FRAMEPERF_SECTION_END_ = 4,
    FRAMEPERF_LAPSE_ = 5
};

#define FRAMEPERF_INLINE_ static inline __attribute__((no_instrument_function, unused))
#define FRAMEPERF_COLD_ static __attribute__((no_instrument_function, unused, noinline, cold))
#define FRAMEPERF_LOAD_(place) __atomic_load_n(&(place), __ATOMIC_ACQUIRE)
#define FRAMEPERF_STORE_(place, value) __atomic_store_n(&(place), value, __ATOMIC_RELEASE)
#define FRAMEPERF_SWAP_IF_(place, expected, value)                                                 \
    __atomic_compare_exchange_n(&(place), &(expected), value, 0, __ATOMIC_ACQ_REL, __ATOMIC_ACQUIRE)

typedef uint64_t frameperf_word_ __attribute__((aligned(8)));

struct frameperf_library_ {
    frameperf_word_ *buffer;
    // The buffer from before a fork, whose ids the app still holds.
    frameperf_word_ *inherited;
    int has_failed;
    int follows_forks;
    unsigned char (*atrace_is_enabled)(void);
    void (*atrace_begin)(const char *);
    void (*atrace_end)(void);
};

struct frameperf_thread_ {
    // A bit for each open section, the innermost lowest: whether it went to ATrace.
    uint64_t traced_sections;
    uint32_t tid;
    int has_traced_frame;
};

// Weak, so that a library's files share them, and hidden, so that libraries do not.
extern struct frameperf_library_ frameperf_library_v1_;
extern __thread struct frameperf_thread_ frameperf_thread_v1_;
__attribute__((weak, visibility("hidden"))) struct frameperf_library_ frameperf_library_v1_;
__attribute__((weak, visibility("hidden"))) __thread struct frameperf_thread_ frameperf_thread_v1_;

FRAMEPERF_INLINE_ uint64_t frameperf_now_(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (uint64_t)now.tv_sec * 1000000000u + (uint64_t)now.tv_nsec;
}

FRAMEPERF_COLD_ void frameperf_after_fork_(void) {
    if (frameperf_library_v1_.buffer) {
        frameperf_library_v1_.inherited = frameperf_library_v1_.buffer;
        frameperf_library_v1_.buffer = NULL;
    }
    frameperf_thread_v1_.tid = 0;
}

FRAMEPERF_COLD_ void frameperf_find_atrace_(void) {
#ifdef FRAMEPERF_ATRACE
    void *android = dlopen("libandroid.so", RTLD_NOW);
    void *is_enabled = android ? dlsym(android, "ATrace_isEnabled") : NULL;
    void *begin = android ? dlsym(android, "ATrace_beginSection") : NULL;
    void *end = android ? dlsym(android, "ATrace_endSection") : NULL;
    if (is_enabled && begin && end) {
        struct frameperf_library_ *library = &frameperf_library_v1_;
        FRAMEPERF_STORE_(library->atrace_begin, __extension__(void (*)(const char *)) begin);
        FRAMEPERF_STORE_(library->atrace_end, __extension__(void (*)(void)) end);
        FRAMEPERF_STORE_(library->atrace_is_enabled,
                         __extension__(unsigned char (*)(void)) is_enabled);
    } else {
        // Clears our error, which the app would take for its own.
        (void)dlerror();
    }
#endif
}

// Sends the buffer to the recorder that launched us, if one did. Returns whether it went.
FRAMEPERF_COLD_ int frameperf_hand_over_(int file) {
    enum { ADDRESS_BYTES = 26 };
    char *invitation = getenv("FRAMEPERF_MARKERS");
    if (!invitation || strlen(invitation) < ADDRESS_BYTES) {
        return 0;
    }
    struct sockaddr_un address;
    memset(&address, 0, sizeof address);
    address.sun_family = AF_UNIX;
    memcpy(address.sun_path + 1, invitation, ADDRESS_BYTES);
    struct iovec text = {invitation, strlen(invitation)};
    char control[CMSG_SPACE(sizeof file)] __attribute__((aligned(8))) = {0};
    struct msghdr message;
    memset(&message, 0, sizeof message);
    message.msg_name = &address;
    message.msg_namelen = offsetof(struct sockaddr_un, sun_path) + 1 + ADDRESS_BYTES;
    message.msg_iov = &text;
    message.msg_iovlen = 1;
    message.msg_control = control;
    message.msg_controllen = sizeof control;
    struct cmsghdr *rights = CMSG_FIRSTHDR(&message);
    rights->cmsg_level = SOL_SOCKET;
    rights->cmsg_type = SCM_RIGHTS;
    rights->cmsg_len = CMSG_LEN(sizeof file);
    memcpy(CMSG_DATA(rights), &file, sizeof file);
    int sender = socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC, 0);
    if (sender < 0) {
        return 0;
    }
    // With its queue full, the recorder lives, and will find the buffer by itself.
    int is_awaited = sendmsg(sender, &message, MSG_DONTWAIT | MSG_NOSIGNAL) >= 0 || errno == EAGAIN;
    close(sender);
    return is_awaited;
}

// A memory file that cannot change its size, or -1. Older C libraries lack the names.
FRAMEPERF_COLD_ int frameperf_create_file_(int bytes) {
    enum { CLOEXEC_AND_SEALING = 3, ADD_SEALS = 1033, SEAL_SHRINK_AND_GROW = 7 };
    // Memory files count against `ulimit -f`, and the kernel kills a program that exceeds it.
    struct rlimit limit;
    if (getrlimit(RLIMIT_FSIZE, &limit) != 0 || limit.rlim_cur < (rlim_t)bytes) {
        return -1;
    }
    int file = (int)syscall(__NR_memfd_create, "frameperf-markers", CLOEXEC_AND_SEALING);
    if (file >= 0 && (ftruncate(file, bytes) != 0 ||
                      fcntl(file, ADD_SEALS, SEAL_SHRINK_AND_GROW) != 0)) {
        close(file);
        return -1;
    }
    return file;
}

// From here on, recorders accept the buffer.
FRAMEPERF_INLINE_ void frameperf_sign_(frameperf_word_ *buffer) {
    buffer[FRAMEPERF_PID_] = (uint64_t)getpid();
    buffer[FRAMEPERF_CREATED_] = frameperf_now_();
    FRAMEPERF_STORE_(buffer[0], FRAMEPERF_MAGIC_);
}

FRAMEPERF_INLINE_ void frameperf_lease_(frameperf_word_ *buffer) {
    FRAMEPERF_STORE_(buffer[FRAMEPERF_LEASE_], frameperf_now_() + UINT64_C(5000000000));
}

FRAMEPERF_COLD_ void frameperf_open_(void) {
    struct frameperf_library_ *library = &frameperf_library_v1_;
    int file = frameperf_create_file_(FRAMEPERF_BYTES_);
    // Without a file, private memory still holds the names for ATrace.
    void *memory = mmap(NULL, FRAMEPERF_BYTES_, PROT_READ | PROT_WRITE,
                        file < 0 ? MAP_PRIVATE | MAP_ANONYMOUS : MAP_SHARED, file, 0);
    if (memory == MAP_FAILED) {
        FRAMEPERF_STORE_(library->has_failed, 1);
    } else {
        frameperf_word_ *buffer = (frameperf_word_ *)memory, *none = NULL;
        if (!__atomic_exchange_n(&library->follows_forks, 1, __ATOMIC_RELAXED)) {
            pthread_atfork(NULL, NULL, frameperf_after_fork_);
        }
        frameperf_find_atrace_();
        if (library->inherited) {
            for (int at = FRAMEPERF_NAMES_; at < FRAMEPERF_RING_; at++) {
                buffer[at] = FRAMEPERF_LOAD_(library->inherited[at]);
            }
            buffer[FRAMEPERF_LEASE_] = FRAMEPERF_LOAD_(library->inherited[FRAMEPERF_LEASE_]);
        }
        frameperf_sign_(buffer);
        if (file >= 0 && frameperf_hand_over_(file)) {
            frameperf_lease_(buffer);
        }
        // Threads race for it rather than wait for each other.
        if (FRAMEPERF_SWAP_IF_(library->buffer, none, buffer)) {
            return;
        }
        munmap(memory, FRAMEPERF_BYTES_);
    }
    if (file >= 0) {
        close(file);
    }
}

FRAMEPERF_INLINE_ frameperf_word_ *frameperf_buffer_(void) {
    frameperf_word_ *buffer = FRAMEPERF_LOAD_(frameperf_library_v1_.buffer);
    if (__builtin_expect(!buffer, 0) && !FRAMEPERF_LOAD_(frameperf_library_v1_.has_failed)) {
        int saved = errno;
        frameperf_open_();
        errno = saved;
        buffer = FRAMEPERF_LOAD_(frameperf_library_v1_.buffer);
    }
    return buffer;
}

FRAMEPERF_INLINE_ void frameperf_push_(frameperf_word_ *buffer, uint64_t now, uint64_t kind,
                                       uint64_t value) {
    if (!frameperf_thread_v1_.tid) {
        frameperf_thread_v1_.tid = (uint32_t)syscall(__NR_gettid);
    }
    uint64_t tid = frameperf_thread_v1_.tid;
    uint64_t index = __atomic_fetch_add(&buffer[FRAMEPERF_HEAD_], 1, __ATOMIC_RELEASE);
    uint64_t lap = (index / FRAMEPERF_EVENT_COUNT_ | 0x80) << 56;
    frameperf_word_ *slot = buffer + FRAMEPERF_RING_ + 2 * (index % FRAMEPERF_EVENT_COUNT_);
    value = value < FRAMEPERF_MAX_VALUE_ ? value : (uint64_t)FRAMEPERF_MAX_VALUE_;
    __atomic_store_n(&slot[0], lap | now << 8 >> 8, __ATOMIC_RELAXED);
    FRAMEPERF_STORE_(slot[1], lap | kind << 52 | tid << 30 | value);
}

// Returns whether a recorder takes the event.
FRAMEPERF_INLINE_ int frameperf_write_(uint64_t kind, uint64_t value) {
    frameperf_word_ *buffer = frameperf_buffer_();
    uint64_t lease = buffer ? __atomic_load_n(&buffer[FRAMEPERF_LEASE_], __ATOMIC_RELAXED) : 0;
    if (__builtin_expect(!lease, 1)) {
        return 0;
    }
    uint64_t now = frameperf_now_();
    int has_lapsed = now > lease && FRAMEPERF_SWAP_IF_(buffer[FRAMEPERF_LEASE_], lease, 0);
    frameperf_push_(buffer, now, has_lapsed ? (uint64_t)FRAMEPERF_LAPSE_ : kind, value);
    return !has_lapsed;
}

FRAMEPERF_INLINE_ int frameperf_has_atrace_(void) {
#ifdef FRAMEPERF_ATRACE
    return FRAMEPERF_LOAD_(frameperf_library_v1_.atrace_is_enabled) != NULL;
#else
    return 0;
#endif
}

FRAMEPERF_INLINE_ void frameperf_end_traced_frame_(void) {
    if (frameperf_has_atrace_() && frameperf_thread_v1_.has_traced_frame) {
        frameperf_thread_v1_.has_traced_frame = 0;
        frameperf_library_v1_.atrace_end();
    }
}

// The id of `text`, which is cut to 119 bytes. The same text gets the same id.
FRAMEPERF_COLD_ frameperf_name_t frameperf_name(const char *text) {
    frameperf_word_ *buffer = frameperf_buffer_();
    uint64_t words[FRAMEPERF_NAME_WORDS_] = {0}, hash = UINT64_C(0xcbf29ce484222325);
    for (int at = 0; at < FRAMEPERF_NAME_BYTES_ && text[at]; at++) {
        hash = (hash ^ (unsigned char)text[at]) * UINT64_C(0x100000001b3);
        words[1 + at / 8] |= (uint64_t)(unsigned char)text[at] << at % 8 * 8;
    }
    hash |= UINT64_C(1) << 63;
    for (uint32_t step = 0; buffer && step < FRAMEPERF_NAME_COUNT_; step++) {
        uint32_t index = ((uint32_t)hash + step) % FRAMEPERF_NAME_COUNT_;
        frameperf_word_ *entry = buffer + FRAMEPERF_NAMES_ + (size_t)index * FRAMEPERF_NAME_WORDS_;
        uint64_t found = 0;
        if (FRAMEPERF_SWAP_IF_(entry[0], found, hash) || found == hash) {
            // Whoever came first may not be done, so all write the same text.
            for (int at = 1; at < FRAMEPERF_NAME_WORDS_; at++) {
                FRAMEPERF_STORE_(entry[at], words[at]);
            }
            return index + 1;
        }
    }
    return FRAMEPERF_NAME_COUNT_ + 1;
}

// Begins a frame on this thread, and ends the one before if it is still open.
FRAMEPERF_INLINE_ void frameperf_frame_begin(uint64_t budget_ns) {
    frameperf_end_traced_frame_();
    if (!frameperf_write_(FRAMEPERF_FRAME_BEGIN_, budget_ns) && frameperf_has_atrace_() &&
        frameperf_library_v1_.atrace_is_enabled()) {
        char text[48];
        snprintf(text, sizeof text, "frameperf:frame %llu", (unsigned long long)budget_ns);
        frameperf_library_v1_.atrace_begin(text);
        frameperf_thread_v1_.has_traced_frame = 1;
    }
}

FRAMEPERF_INLINE_ void frameperf_frame_end(void) {
    frameperf_write_(FRAMEPERF_FRAME_END_, 0);
    frameperf_end_traced_frame_();
}

FRAMEPERF_INLINE_ void frameperf_section_begin(frameperf_name_t name) {
    int is_taken = frameperf_write_(FRAMEPERF_SECTION_BEGIN_, name);
    if (frameperf_has_atrace_()) {
        frameperf_word_ *buffer = frameperf_buffer_();
        frameperf_thread_v1_.traced_sections <<= 1;
        if (!is_taken && buffer && frameperf_library_v1_.atrace_is_enabled()) {
            const char *text = "(unnamed)";
            if (name - 1 < FRAMEPERF_NAME_COUNT_) {
                text = (char *)(buffer + FRAMEPERF_NAMES_ + (size_t)(name - 1) * FRAMEPERF_NAME_WORDS_ + 1);
            }
            frameperf_library_v1_.atrace_begin(text);
            frameperf_thread_v1_.traced_sections |= 1;
        }
    }
}

// Ends this thread's innermost section.
FRAMEPERF_INLINE_ void frameperf_section_end(void) {
    frameperf_write_(FRAMEPERF_SECTION_END_, 0);
    if (frameperf_has_atrace_()) {
        if (frameperf_thread_v1_.traced_sections & 1) {
            frameperf_library_v1_.atrace_end();
        }
        frameperf_thread_v1_.traced_sections >>= 1;
    }
}

FRAMEPERF_INLINE_ int frameperf_begin_literal_(frameperf_word_ *cache, const char *text) {
    // Libraries can share the statics of a C++ inline function, so an id is kept with its owner.
    uint64_t owner = (uint64_t)(uintptr_t)&frameperf_library_v1_ << 12;
    uint64_t name = FRAMEPERF_LOAD_(*cache) ^ owner;
    if (__builtin_expect(name >> 12 != 0, 0)) {
        name = frameperf_name(text);
        FRAMEPERF_STORE_(*cache, name | owner);
    }
    frameperf_section_begin((frameperf_name_t)name);
    return 0;
}

FRAMEPERF_INLINE_ void frameperf_end_scope_(int *scope) {
    (void)scope;
    frameperf_section_end();
}

// Begins a section whose name is a string literal.
#define FRAMEPERF_SECTION_BEGIN(literal)                                                           \
    __extension__({                                                                                \
        static frameperf_word_ frameperf_cache_;                                                   \
        frameperf_begin_literal_(&frameperf_cache_, "" literal);                                   \
    })

#define FRAMEPERF_PASTE_(a, b) a##b
#define FRAMEPERF_JOIN_(a, b) FRAMEPERF_PASTE_(a, b)

// A section that ends with the enclosing block.
#define FRAMEPERF_SCOPE(literal)                                                                   \
    int FRAMEPERF_JOIN_(frameperf_scope_, __COUNTER__)                                             \
        __attribute__((cleanup(frameperf_end_scope_), unused)) = FRAMEPERF_SECTION_BEGIN(literal)

#else

#define frameperf_name(text) ((void)(text), (frameperf_name_t)0)
#define frameperf_frame_begin(budget_ns) ((void)(budget_ns))
#define frameperf_frame_end() ((void)0)
#define frameperf_section_begin(name) ((void)(name))
#define frameperf_section_end() ((void)0)
#define FRAMEPERF_SECTION_BEGIN(literal) ((void)0)
#define FRAMEPERF_SCOPE(literal) ((void)0)

#endif
#endif
