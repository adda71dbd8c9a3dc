// A Node.js addon with frameBegin() and frameEnd(). It declares the little of Node-API that it uses.
#include <stddef.h>

#include "../../markers/include/frameperf.h"

typedef void *(*callback)(void *env, void *info);
int napi_create_function(void *env, const char *name, size_t length, callback body, void *data,
                         void **function);
int napi_set_named_property(void *env, void *object, const char *name, void *value);

static void *frame_begin(void *env, void *info) {
    (void)env, (void)info;
    frameperf_frame_begin(16666667);
    return NULL;
}

static void *frame_end(void *env, void *info) {
    (void)env, (void)info;
    frameperf_frame_end();
    return NULL;
}

static void add(void *env, void *exports, const char *name, callback body) {
    void *function = NULL;
    napi_create_function(env, NULL, 0, body, NULL, &function);
    napi_set_named_property(env, exports, name, function);
}

void *napi_register_module_v1(void *env, void *exports) {
    add(env, exports, "frameBegin", frame_begin);
    add(env, exports, "frameEnd", frame_end);
    return exports;
}
