// What art.c offers to art_app.c.
#ifndef ART_H
#define ART_H

#include "workload.h"

struct entry {
    struct entry *_Atomic next, *_Atomic previous;
    uint8_t *file;
    uint64_t size, time;
    _Atomic uint32_t counter;
};

struct list {
    uint32_t version, action;
    struct entry *relevant, *_Atomic head;
    char magic[8];
    uint32_t flags, size, entry_size;
    _Atomic uint32_t counter;
    uint64_t time;
};

// NOLINTNEXTLINE(bugprone-reserved-identifier): these are the names that ART exports.
extern struct list __jit_debug_descriptor, __dex_debug_descriptor;

// Its code calls the function that it is given, from a frame of this many bytes.
struct method {
    const char *name;
    uint8_t *code;
    uint8_t frame;
};

// Calls `callee(argument)` while at the instruction `dex_pc`.
void interpret(const void *dex_pc, void *callee, void *argument);
void compile(const struct method *method);
struct entry *describe(const struct method *method);
struct entry *new_entry(void *file, uint64_t size);
void add(struct list *list, struct entry *entry);

#endif
