// Becomes an app: runs `main` of $APP_LIBRARY with the words of $APP_ARGUMENTS, holding $APP_APK
// open. As on Android, the command line is the package's name and nothing else.
#include <dlfcn.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>

enum { MOST_WORDS = 32, THREAD_NAME_LENGTH = 15 };

int main(int argc, char **argv) {
    const char *apk = getenv("APP_APK");
    char *arguments = getenv("APP_ARGUMENTS");
    if (argc != 1 || !apk || !arguments || open(apk, O_RDONLY) < 0) {
        return 2;
    }
    size_t length = strlen(argv[0]);
    prctl(PR_SET_NAME, argv[0] + (length > THREAD_NAME_LENGTH ? length - THREAD_NAME_LENGTH : 0));

    void *library = dlopen(getenv("APP_LIBRARY"), RTLD_NOW);
    int (*run)(int, char **) = library ? (int (*)(int, char **))dlsym(library, "main") : NULL;
    if (!run) {
        fprintf(stderr, "%s\n", dlerror());
        return 1;
    }
    char *words[MOST_WORDS + 1] = {argv[0]};
    int count = 1;
    for (char *word = strtok(arguments, " "); word && count < MOST_WORDS; word = strtok(NULL, " ")) {
        words[count++] = word;
    }
    return run(count, words);
}
