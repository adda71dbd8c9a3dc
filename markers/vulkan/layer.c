// A Vulkan layer that writes one marker for each vkQueuePresentKHR, and passes every call on as it
// came. A breakpoint cannot do this job: games call the driver's present through a pointer, and
// drivers do not export it.
#include "../include/frameperf.h"
#include "vulkan.h"

// `PRESENT` of markers/src/layout.rs.
enum { PRESENT = 8 };

struct swapchain {
    struct swapchain *next;
    vk_handle handle;
    uint32_t surface_id;
};

// An instance or a device, with the functions of the layer below ours.
struct chain {
    struct chain *next;
    const void *table;
    vk_object object;
    vk_look_up look_up;
    vk_destroy destroy;
    // The rest is for devices. A function is NULL if its extension is not enabled.
    vk_create_swapchain create_swapchain;
    vk_destroy_swapchain destroy_swapchain;
    vk_present present;
    struct swapchain *swapchains;
};

// Guards the links of all lists, and is never held across a call to the layer below. A chain can be
// used without it, since Vulkan forbids destroying an object that another thread still uses.
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct chain *chains;

// The allocator may set errno even when it succeeds, and the game must not see that.
static void *allocate(size_t bytes) {
    int saved = errno;
    void *memory = calloc(1, bytes);
    errno = saved;
    return memory;
}

static void release(void *memory) {
    int saved = errno;
    free(memory);
    errno = saved;
}

static void add_chain(struct chain *chain, vk_object object, vk_look_up look_up) {
    chain->table = object->table;
    chain->object = object;
    chain->look_up = look_up;
    pthread_mutex_lock(&lock);
    chain->next = chains;
    chains = chain;
    pthread_mutex_unlock(&lock);
}

// The link that points to the object's chain, or the list's last link. Needs the lock.
static struct chain **link_to_chain(vk_object object) {
    struct chain **link = &chains;
    while (*link && (*link)->table != object->table) {
        link = &(*link)->next;
    }
    return link;
}

// Finds a chain for every object whose instance or device was created through this layer.
static struct chain *chain_of(vk_object object) {
    pthread_mutex_lock(&lock);
    struct chain *chain = *link_to_chain(object);
    pthread_mutex_unlock(&lock);
    return chain;
}

// The link that points to the swapchain, or the list's last link. Needs the lock.
static struct swapchain **link_to_swapchain(struct chain *device, vk_handle handle) {
    struct swapchain **link = &device->swapchains;
    while (*link && (*link)->handle != handle) {
        link = &(*link)->next;
    }
    return link;
}

// Takes this layer's link from the loader's list, which leaves the next layer's link first.
static const struct vk_link *take_link(const struct vk_header *info, int32_t type) {
    for (struct vk_header *header = info->next; header; header = header->next) {
        struct vk_loader_info *loader = (struct vk_loader_info *)header;
        if (header->type == type && loader->purpose == VK_LINKS) {
            const struct vk_link *link = loader->links;
            loader->links = link->next;
            return link;
        }
    }
    return NULL;
}

static vk_result create_instance(const struct vk_header *info, const void *allocator,
                                 vk_object *instance) {
    const struct vk_link *link = take_link(info, VK_LOADER_INSTANCE_INFO);
    if (!link) {
        return VK_INITIALIZATION_FAILED;
    }
    struct chain *chain = allocate(sizeof *chain);
    if (!chain) {
        return VK_OUT_OF_HOST_MEMORY;
    }
    vk_look_up look_up = link->look_up_in_instance;
    vk_create_instance create = (vk_create_instance)look_up(NULL, "vkCreateInstance");
    vk_result result = create(info, allocator, instance);
    if (result != VK_OK) {
        release(chain);
        return result;
    }
    chain->destroy = (vk_destroy)look_up(*instance, "vkDestroyInstance");
    add_chain(chain, *instance, look_up);
    return result;
}

static vk_result create_device(vk_object physical_device, const struct vk_header *info,
                               const void *allocator, vk_object *device) {
    const struct vk_link *link = take_link(info, VK_LOADER_DEVICE_INFO);
    const struct chain *instance = chain_of(physical_device);
    if (!link || !instance) {
        return VK_INITIALIZATION_FAILED;
    }
    struct chain *chain = allocate(sizeof *chain);
    if (!chain) {
        return VK_OUT_OF_HOST_MEMORY;
    }
    vk_look_up look_up = link->look_up_in_device;
    vk_function create = link->look_up_in_instance(instance->object, "vkCreateDevice");
    vk_result result = ((vk_create_device)create)(physical_device, info, allocator, device);
    if (result != VK_OK) {
        release(chain);
        return result;
    }
    chain->destroy = (vk_destroy)look_up(*device, "vkDestroyDevice");
    chain->create_swapchain = (vk_create_swapchain)look_up(*device, "vkCreateSwapchainKHR");
    chain->destroy_swapchain = (vk_destroy_swapchain)look_up(*device, "vkDestroySwapchainKHR");
    chain->present = (vk_present)look_up(*device, "vkQueuePresentKHR");
    add_chain(chain, *device, look_up);
    return result;
}

// Destroys an instance or a device. It leaves the list first, since another thread may get the same
// address as soon as the object is gone.
static void destroy(vk_object object, const void *allocator) {
    if (!object) {
        return;
    }
    pthread_mutex_lock(&lock);
    struct chain **link = link_to_chain(object), *chain = *link;
    if (chain) {
        *link = chain->next;
    }
    pthread_mutex_unlock(&lock);
    if (!chain) {
        return;
    }
    chain->destroy(object, allocator);
    while (chain->swapchains) {
        struct swapchain *leaked = chain->swapchains;
        chain->swapchains = leaked->next;
        release(leaked);
    }
    release(chain);
}

// A hash that fits a marker's 30 bits and is never 0, which stands for an unknown surface.
static uint32_t id_of_surface(vk_handle surface) {
    uint32_t id = (uint32_t)(surface * UINT64_C(0x9e3779b97f4a7c15) >> 34);
    return id ? id : 1;
}

// A game makes a new swapchain whenever its window is resized, so frames belong to the surface.
static vk_result create_swapchain(vk_object device, const struct vk_swapchain_info *info,
                                  const void *allocator, vk_handle *handle) {
    struct chain *chain = chain_of(device);
    vk_result result = chain->create_swapchain(device, info, allocator, handle);
    struct swapchain *swapchain = result == VK_OK ? allocate(sizeof *swapchain) : NULL;
    if (swapchain) {
        swapchain->handle = *handle;
        swapchain->surface_id = id_of_surface(info->surface);
        pthread_mutex_lock(&lock);
        swapchain->next = chain->swapchains;
        chain->swapchains = swapchain;
        pthread_mutex_unlock(&lock);
    }
    return result;
}

static void destroy_swapchain(vk_object device, vk_handle handle, const void *allocator) {
    struct chain *chain = chain_of(device);
    pthread_mutex_lock(&lock);
    struct swapchain **link = link_to_swapchain(chain, handle), *swapchain = *link;
    if (swapchain) {
        *link = swapchain->next;
    }
    pthread_mutex_unlock(&lock);
    release(swapchain);
    chain->destroy_swapchain(device, handle, allocator);
}

// Not inlined, so that its variables cannot keep `present` from ending in a tail call.
__attribute__((noinline)) static void mark_present(struct chain *device,
                                                   const struct vk_present_info *info) {
    uint32_t surface_id = 0;
    if (info->swapchain_count > 0) {
        pthread_mutex_lock(&lock);
        const struct swapchain *swapchain = *link_to_swapchain(device, info->swapchains[0]);
        surface_id = swapchain ? swapchain->surface_id : 0;
        pthread_mutex_unlock(&lock);
    }
    int saved = errno;
    frameperf_write_(PRESENT, surface_id);
    errno = saved;
}

// Ends in a tail call, so that the layer is on none of the stacks that are sampled in the driver.
static vk_result present(vk_object queue, const struct vk_present_info *info) {
    struct chain *chain = chain_of(queue);
    mark_present(chain, info);
    return chain->present(queue, info);
}

// Offers our function only where the layer below has one, since games take NULL to mean that an
// extension is not enabled.
static vk_function look_up_below(vk_object object, const char *name) {
    const struct chain *chain = object ? chain_of(object) : NULL;
    vk_function below = chain ? chain->look_up(object, name) : NULL;
    if (!below) {
        return NULL;
    }
    if (!strcmp(name, "vkCreateSwapchainKHR")) {
        return (vk_function)create_swapchain;
    }
    if (!strcmp(name, "vkDestroySwapchainKHR")) {
        return (vk_function)destroy_swapchain;
    }
    return strcmp(name, "vkQueuePresentKHR") ? below : (vk_function)present;
}

static vk_function look_up_in_device(vk_object device, const char *name) {
    if (!strcmp(name, "vkGetDeviceProcAddr")) {
        return (vk_function)look_up_in_device;
    }
    return strcmp(name, "vkDestroyDevice") ? look_up_below(device, name) : (vk_function)destroy;
}

static vk_function look_up_in_instance(vk_object instance, const char *name) {
    if (!strcmp(name, "vkGetInstanceProcAddr")) {
        return (vk_function)look_up_in_instance;
    }
    if (!strcmp(name, "vkCreateInstance")) {
        return (vk_function)create_instance;
    }
    if (!strcmp(name, "vkCreateDevice")) {
        return (vk_function)create_device;
    }
    if (!strcmp(name, "vkDestroyInstance")) {
        return (vk_function)destroy;
    }
    // An instance answers for its devices' functions too.
    return look_up_in_device(instance, name);
}

__attribute__((visibility("default"))) vk_result
vkNegotiateLoaderLayerInterfaceVersion(struct vk_negotiation *negotiation) {
    // The first version in which the loader takes a layer's functions from this structure.
    enum { VERSION = 2 };
    if (negotiation->version < VERSION) {
        return VK_INITIALIZATION_FAILED;
    }
    negotiation->version = VERSION;
    negotiation->look_up_in_instance = look_up_in_instance;
    negotiation->look_up_in_device = look_up_in_device;
    // The loader then asks the next layer that has one.
    negotiation->look_up_in_physical_device = NULL;
    return VK_OK;
}
