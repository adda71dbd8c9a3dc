// bare_x86: a 32-bit x86 program that needs no C library. Build it with -m32 -static -nostdlib.

__attribute__((noinline)) void work(void) {
    for (volatile int step = 0; step < 200000000; step++) {
    }
}

__attribute__((noinline)) void caller(void) {
    work();
    __asm__ volatile("" ::: "memory");
}

__asm__(".text\n"
        ".globl _start\n"
        ".type _start, @function\n"
        "_start:\n"
        ".cfi_startproc\n"
        ".cfi_undefined 8\n"
        "call caller\n"
        "movl $1, %eax\n"
        "xorl %ebx, %ebx\n"
        "int $0x80\n"
        ".cfi_endproc\n"
        ".size _start, . - _start\n");
