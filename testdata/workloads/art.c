// A libart.so for x86-64 that runs no Java, but shows a profiler what ART does: the two lists for
// debuggers, compiled methods with their symfiles, and an interpreter whose frame has a dex pc.
#include "art.h"

#include <elf.h>
#include <stddef.h>
#include <string.h>

#define EMPTY_LIST {1, 0, NULL, NULL, "Android2", 0, sizeof(struct list), sizeof(struct entry), 0, 1}
struct list __jit_debug_descriptor = EMPTY_LIST, __dex_debug_descriptor = EMPTY_LIST;

// The escape gives rax the value: const4u "DEX1", drop, bregx r12 0.
__asm__(".text\n.globl interpret\n.type interpret, @function\ninterpret:\n.cfi_startproc\n"
        "push %r12\n.cfi_adjust_cfa_offset 8\n.cfi_offset r12, -16\n"
        "mov %rdi, %r12\n.cfi_remember_state\n"
        ".cfi_escape 0x16, 0, 9, 0x0c, 0x44, 0x45, 0x58, 0x31, 0x13, 0x92, 12, 0\n"
        "mov %rdx, %rdi\ncall *%rsi\n.cfi_restore_state\n"
        "pop %r12\n.cfi_adjust_cfa_offset -8\n.cfi_restore r12\n"
        "ret\n.cfi_endproc\n.size interpret, . - interpret\n");

enum { METHOD_SIZE = 11 };

void compile(const struct method *method) {
    // sub $frame, %rsp; call *%rdi; add $frame, %rsp; ret
    uint8_t frame = method->frame;
    uint8_t code[METHOD_SIZE] = {0x48, 0x83, 0xec, frame, 0xff, 0xd7, 0x48, 0x83, 0xc4, frame, 0xc3};
    memcpy(method->code, code, sizeof code);
}

struct __attribute__((packed)) frames {
    uint32_t length, id;
    uint8_t common[12];
    struct __attribute__((packed)) fde {
        uint32_t length, common;
        uint64_t start, size;
        uint8_t rules[8];
    } only;
};

struct symfile {
    Elf64_Ehdr header;
    Elf64_Shdr sections[5];
    Elf64_Sym symbols[2];
    struct frames frames;
    char strings[256];
};

struct entry *describe(const struct method *method) {
    static const char names[] = "\0.text\0.symtab\0.strtab\0.debug_frame";
    struct symfile *file = calloc(1, sizeof *file);
    uint64_t start = (uint64_t)method->code;
    *file = (struct symfile){
        .header = {{0x7f, 'E', 'L', 'F', ELFCLASS64, ELFDATA2LSB, EV_CURRENT}, ET_DYN, EM_X86_64,
                   EV_CURRENT, .e_shoff = offsetof(struct symfile, sections),
                   .e_ehsize = sizeof(Elf64_Ehdr), .e_shentsize = sizeof(Elf64_Shdr), .e_shnum = 5,
                   .e_shstrndx = 3},
        .sections = {{0},
                     {1, SHT_NOBITS, SHF_ALLOC | SHF_EXECINSTR, start, 0, METHOD_SIZE, 0, 0, 1, 0},
                     {7, SHT_SYMTAB, 0, 0, offsetof(struct symfile, symbols),
                      sizeof file->symbols, 3, 1, 8, sizeof(Elf64_Sym)},
                     {15, SHT_STRTAB, 0, 0, offsetof(struct symfile, strings), sizeof file->strings,
                      0, 0, 1, 0},
                     {23, SHT_PROGBITS, 0, 0, offsetof(struct symfile, frames),
                      sizeof file->frames, 0, 0, 1, 0}},
        // At a method's start the CFA is rsp + 8, with the return address below it.
        .frames = {16, UINT32_MAX, .common = {1, 0, 1, 0x78, 16, 0x0c, 7, 8, 0x90, 1}},
    };
    memcpy(file->strings, names, sizeof names);
    sprintf(file->strings + sizeof names, "%s", method->name);
    file->symbols[1] =
        (Elf64_Sym){sizeof names, ELF64_ST_INFO(STB_GLOBAL, STT_FUNC), 0, 1, start, METHOD_SIZE};
    file->frames.only = (struct fde){sizeof(struct fde) - 4, 0, start, METHOD_SIZE,
                                     {0x44, 0x0e, 8 + method->frame, 0x46, 0x0e, 8}};
    return new_entry(file, sizeof *file);
}

struct entry *new_entry(void *file, uint64_t size) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    struct entry *entry = malloc(sizeof *entry);
    *entry = (struct entry){NULL, NULL, file, size, now.tv_sec * 1000000000ull + now.tv_nsec, 0};
    return entry;
}

void add(struct list *list, struct entry *entry) {
    list->counter++;
    entry->next = list->head;
    if (entry->next) {
        entry->next->previous = entry;
    }
    list->head = entry;
    list->time = entry->time;
    list->counter++;
}
