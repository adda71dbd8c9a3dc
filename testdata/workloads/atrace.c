// A stand-in for libandroid.so, which prints what it is asked to trace.
#include <stdbool.h>
#include <stdio.h>

bool ATrace_isEnabled(void) { return true; }

void ATrace_beginSection(const char *name) { printf("B|%s\n", name); }

void ATrace_endSection(void) { puts("E"); }
