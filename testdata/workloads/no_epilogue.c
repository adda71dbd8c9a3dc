// Calls a function whose unwind entry leaves out the epilogue, as Mono's do. A slow exchange takes
// its frame down, so that many samples fall on the return. For x86-64, without a C library.
void step(void);
__asm__(".text; .type step, @function; step: .cfi_startproc\n"
        "mov %rsp, %rax; push %rax; .cfi_def_cfa_offset 16\n"
        "xchg %rsp, (%rsp); ret; .cfi_endproc; .size step, . - step\n"
        ".globl _start; .type _start, @function; _start: .cfi_startproc; .cfi_undefined rip\n"
        "call play; mov $60, %eax; xor %edi, %edi; syscall\n"
        ".cfi_endproc; .size _start, . - _start\n");

void play(void) {
    for (int round = 0; round < 100000000; round++) {
        step();
    }
}
