// Works in assembly that pushes registers, under an unwind entry that does not say so, as bionic's
// memcpy does. For x86-64 and x86, without a C library.
#ifdef __x86_64__
#define PUSH "push %rbx; push %rbp\n"
#define POP "pop %rbp; pop %rbx\n"
#define EXIT "mov $60, %eax; xor %edi, %edi; syscall\n"
#define IP "rip"
#else
#define PUSH "push %ebx; push %ebp\n"
#define POP "pop %ebp; pop %ebx\n"
#define EXIT "mov $1, %eax; xor %ebx, %ebx; int $0x80\n"
#define IP "eip"
#endif

void copy(void);
__asm__(".text; .type copy, @function; copy: .cfi_startproc\n" PUSH "mov $1000000, %ecx\n"
        "1: imul %eax, %eax; dec %ecx; jnz 1b\n" POP "ret; .cfi_endproc; .size copy, . - copy\n"
        ".globl _start; .type _start, @function; _start: .cfi_startproc; .cfi_undefined " IP "\n"
        "call play\n" EXIT ".cfi_endproc; .size _start, . - _start\n");

void play(void) {
    for (int round = 0; round < 200; round++) {
        copy();
    }
}
