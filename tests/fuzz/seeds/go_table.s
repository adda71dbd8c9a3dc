# The least that passes for a stripped program of Go 1.18. A real one is too large to mutate.
        .text
        .globl _start
_start: sub $8, %rsp
        call _start
        add $8, %rsp
        ret
end:

        .section .go.buildinfo, "aw"
        .byte 0

        .section .noptrdata, "aw"
        .quad table
        .fill 19, 8, 0
        .quad _start, end

        .section .gopclntab, "a"
        .balign 8
table:  .byte 0xf0, 0xff, 0xff, 0xff, 0, 0, 1, 8
        .quad 1, 1, _start
        .quad names - table, units - table, files - table, values - table, records - table
names:  .asciz "main.main"
units:  .long 0
files:  .asciz "main.go"
values: .byte 0
sizes:  .byte 2, 4, 16, 9, 15, 1, 0
file:   .byte 2, 14, 0
lines:  .byte 8, 4, 2, 10, 0
records:
        .long 0, main - records, end - _start
main:   .long 0, 0, 0, 0, sizes - values, file - values, lines - values, 0, 0, 0

        .section .note.GNU-stack, ""
