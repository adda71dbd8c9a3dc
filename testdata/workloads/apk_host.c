// apk_host APK START FUNCTION: maps the library at START of an archive, as Android's linker does,
// and calls the code at FUNCTION in it. Both are hexadecimal file offsets.
#include <fcntl.h>
#include <stdlib.h>
#include <sys/mman.h>

int main(int argc, char **argv) {
    if (argc != 4) {
        return 2;
    }
    long start = strtol(argv[2], NULL, 16);
    long function = strtol(argv[3], NULL, 16);
    int archive = open(argv[1], O_RDONLY);
    char *library = mmap(NULL, function + 4096, PROT_READ | PROT_EXEC, MAP_PRIVATE, archive, start);
    if (library == MAP_FAILED) {
        return 1;
    }
    ((void (*)(void))(library + function))();
    return 0;
}
