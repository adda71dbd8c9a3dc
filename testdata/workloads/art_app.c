// art_app OFFSET [garbage]: an app on art.c. It interprets the instruction at the hexadecimal
// OFFSET of classes.dex, which calls compiled methods. Method X calls the native function in_X,
// until a file named in_X appears.
#include "art.h"

#include <fcntl.h>
#include <string.h>
#include <sys/mman.h>

#define NATIVE(name)                                                                               \
    FRAME static void name(void) {                                                                 \
        spin_ms(2);                                                                                \
    }
NATIVE(in_first)
NATIVE(in_shared)
NATIVE(in_garbage)

#define RUN(dex_pc, method, native)                                                                \
    while (access(#native, F_OK) != 0) {                                                           \
        require(!input_ended(), "the test has ended");                                             \
        interpret(dex_pc, (method).code, native);                                                  \
    }

static uint8_t *cache(const char *name) {
    int file = memfd_create(name, 0);
    require(ftruncate(file, 4096) == 0, "ftruncate");
    return mmap(NULL, 4096, PROT_READ | PROT_WRITE | PROT_EXEC, MAP_SHARED, file, 0);
}

static void scribble(void *place, uint64_t size) {
    ((uint8_t *)place)[rand() % size] = rand();
}

// Each state lasts for some of the recorder's looks at the lists.
static void make_garbage(struct method *method, uint8_t *dex, uint64_t size, long offset) {
    struct list *jit = &__jit_debug_descriptor, *dexes = &__dex_debug_descriptor;
    const struct list empty = *jit;
    for (int state = 0; state < 8; state++) {
        *jit = *dexes = empty;
        for (int count = 0; count < 500; count++) {
            struct entry *both[] = {describe(method), new_entry(dex, size)};
            for (int index = 0; index < 2; index++) {
                struct entry *entry = both[index];
                struct list *list = index ? dexes : jit;
                add(list, entry);
                switch (state) {
                case 0: entry->next = entry; break;
                case 1: entry->size = UINT64_MAX >> count % 44; break;
                case 2: entry->file = dex + ((uint64_t)1 << 46); break;
                case 3: list->counter = 1; break;
                case 4: entry->time = UINT64_MAX; break;
                case 5: scribble(&entry->file, 24); break;
                default: scribble(entry->file, entry->size);
                }
            }
        }
        for (int turn = 0; turn < 60; turn++) {
            interpret(dex + offset, method->code, in_garbage);
        }
    }
}

int main(int argc, char **argv) {
    require(argc > 1, "an offset is missing");
    long offset = strtol(argv[1], NULL, 16);
    int file = open("classes.dex", O_RDONLY);
    uint64_t size = lseek(file, 0, SEEK_END);
    uint8_t *mapped = mmap(NULL, size, PROT_READ, MAP_PRIVATE, file, 0);
    uint8_t *own = cache("jit-cache"), *zygotes = cache("jit-zygote-cache");
    struct method first = {"Game.first", own, 24}, shared = {"Zygote.shared", zygotes, 8};
    struct list *jit = &__jit_debug_descriptor;

    compile(&first);
    if (argc > 2) {
        uint8_t *copy = memcpy(malloc(size), mapped, size);
        make_garbage(&first, copy, size, offset);
        free(copy);
        return 0;
    }
    add(&__dex_debug_descriptor, new_entry(mapped, size));
    struct entry *tail = new_entry(NULL, 0);
    add(jit, tail);
    add(jit, describe(&first));
    RUN(mapped + offset, first, in_first)

    // The zygote adds to the end of the list, and no descriptor of the app tells of it.
    compile(&shared);
    tail->next = describe(&shared);
    RUN(mapped + offset, shared, in_shared)
    return 0;
}
