// Runs Hitch.exe in a Mono that it loads itself, as Unity's player does.
#include <dlfcn.h>
#include <stddef.h>

int main(int argc, char **argv) {
    void *mono = dlopen("libmonosgen-2.0.so.1", RTLD_NOW | RTLD_GLOBAL);
    if (!mono) {
        return 1;
    }
    void (*configure)(const char *) = dlsym(mono, "mono_config_parse");
    void *(*start)(const char *) = dlsym(mono, "mono_jit_init");
    void *(*load)(void *, const char *) = dlsym(mono, "mono_domain_assembly_open");
    int (*run)(void *, void *, int, char **) = dlsym(mono, "mono_jit_exec");
    configure(NULL);
    void *domain = start("game");
    return run(domain, load(domain, "Hitch.exe"), argc, argv);
}
