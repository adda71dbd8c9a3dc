// scribbler MODE: marks three frames, and then treats its marker buffer as no app should.
//
//   noise   writes random words all over it, and over a timing buffer, while it runs `work`
//   flood   offers 40 rings of events that lie in the future, then waits for its input to end
//   shrink  tries to truncate it, punches it out, and hands over an unsealed one that it truncates
//   print   leaves it sound, and prints it as the stores that the fuzz target `markers` reads
#include "workload.h"

#include "../../markers/include/frameperf_timing.h"

enum { WORDS = FRAMEPERF_BYTES_ / 8, TIMING_WORDS = FRAMEPERF_TIMING_BYTES_ / 8 };
static const uint64_t SECOND = 1000000000;

FRAME static void work(double ms) { spin_ms(ms); }

static uint64_t random_word(void) {
    static uint64_t state = 1;
    state ^= state << 13;
    state ^= state >> 7;
    state ^= state << 17;
    return state;
}

static frameperf_word_ *hand_over(int file, int bytes) {
    frameperf_word_ *buffer = mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
    require(buffer != MAP_FAILED, "mmap");
    frameperf_sign_(buffer);
    require(frameperf_hand_over_(file), "a recorder");
    return buffer;
}

static void wait_for_a_look(frameperf_word_ *buffer) {
    FRAMEPERF_STORE_(buffer[FRAMEPERF_LEASE_], 0);
    while (FRAMEPERF_LOAD_(buffer[FRAMEPERF_LEASE_]) == 0) {
        work(1);
    }
}

static void scribble(frameperf_word_ *buffer, int words, int round) {
    for (int at = 0; at < words; at++) {
        buffer[at] = round % 4 == 3 ? UINT64_MAX : random_word();
    }
    // Pure noise is seldom taken for an event, so these have a sound lap and a likely time.
    for (int count = 0; round % 2 == 0 && count < 5000; count++) {
        frameperf_thread_v1_.tid = 1 + random_word() % 3;
        uint64_t time = frameperf_now_() - random_word() % (SECOND / 100);
        frameperf_push_(buffer, time, random_word() % 9, random_word() >> (random_word() % 64));
    }
    wait_for_a_look(buffer);
}

static void make_noise(frameperf_word_ *buffer) {
    int file = frameperf_create_file_(FRAMEPERF_TIMING_BYTES_);
    frameperf_word_ *timing = hand_over(file, FRAMEPERF_TIMING_BYTES_);
    wait_for_a_look(timing);
    for (int round = 0; round < 5; round++) {
        scribble(buffer, WORDS, round);
        scribble(timing, TIMING_WORDS, round);
    }
}

static void flood(frameperf_word_ *buffer) {
    uint64_t later = frameperf_now_() + 50 * SECOND;
    for (int round = 0; round < 40; round++) {
        // The head moves last, so that the recorder gets the ring whole.
        uint64_t index = buffer[FRAMEPERF_HEAD_];
        for (int count = 0; count < FRAMEPERF_EVENT_COUNT_; count++, index++) {
            uint64_t lap = (index / FRAMEPERF_EVENT_COUNT_ | 0x80) << 56;
            frameperf_word_ *slot = buffer + FRAMEPERF_RING_ + 2 * (index % FRAMEPERF_EVENT_COUNT_);
            slot[0] = lap | later;
            slot[1] = lap | (uint64_t)FRAMEPERF_FRAME_END_ << 52;
        }
        FRAMEPERF_STORE_(buffer[FRAMEPERF_HEAD_], index);
        wait_for_a_look(buffer);
        wait_for_a_look(buffer);
    }
    puts("flooded");
    fflush(stdout);
    while (!input_ended()) {
        work(1);
    }
}

static void shrink(frameperf_word_ *buffer, int own_file) {
    require(ftruncate(own_file, 0) != 0 && errno == EPERM, "the buffer is sealed");
    int file = memfd_create("frameperf-markers", 0);
    require(ftruncate(file, FRAMEPERF_BYTES_) == 0, "ftruncate");
    hand_over(file, FRAMEPERF_BYTES_);
    wait_for_a_look(buffer);
    wait_for_a_look(buffer);
    require(ftruncate(file, 0) == 0, "ftruncate");
    int punch = FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE;
    require(fallocate(own_file, punch, 0, FRAMEPERF_BYTES_) == 0, "fallocate");
    wait_for_a_look(buffer);
    wait_for_a_look(buffer);
}

static void print_store(uint32_t index, uint64_t value) {
    fwrite(&index, sizeof index, 1, stdout);
    fwrite(&value, sizeof value, 1, stdout);
}

// Times move to the fuzz target's clock, and the head comes last with the bit that asks for a look.
static void print(frameperf_word_ *buffer) {
    uint64_t shift = (UINT64_C(1) << 40) - buffer[FRAMEPERF_CREATED_];
    for (uint32_t at = 0; at < WORDS; at++) {
        bool is_time = at == FRAMEPERF_CREATED_ || (at >= FRAMEPERF_RING_ && at % 2 == 0);
        if (buffer[at] != 0 && at != FRAMEPERF_HEAD_) {
            print_store(at, buffer[at] + (is_time ? shift : 0));
        }
    }
    for (uint64_t half = 1; half <= 2; half++) {
        print_store(FRAMEPERF_HEAD_ | 1u << 31, buffer[FRAMEPERF_HEAD_] * half / 2);
    }
}

int main(int argc, char **argv) {
    require(argc == 2, "a mode");
    // The buffer gets the lowest free descriptor.
    int own_file = dup(STDERR_FILENO);
    close(own_file);
    frameperf_word_ *buffer = frameperf_buffer_();
    frameperf_lease_(buffer);
    for (int frame = 0; frame < 3; frame++) {
        frameperf_frame_begin(5000000);
        FRAMEPERF_SECTION_BEGIN("step");
        work(20);
        frameperf_section_end();
        frameperf_frame_end();
    }
    if (!strcmp(argv[1], "print")) {
        print(buffer);
        return 0;
    }
    // The second look begins after the first has ended.
    wait_for_a_look(buffer);
    wait_for_a_look(buffer);
    if (!strcmp(argv[1], "noise")) {
        make_noise(buffer);
    } else if (!strcmp(argv[1], "flood")) {
        flood(buffer);
    } else {
        shrink(buffer, own_file);
    }
    return 0;
}
