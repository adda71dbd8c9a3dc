// The few types of Vulkan and of its loader that the layer needs, so that building it takes no
// Vulkan headers. Their layout is part of Vulkan's stable ABI.
#ifndef FRAMEPERF_VULKAN_H
#define FRAMEPERF_VULKAN_H

#include <stdint.h>

typedef int32_t vk_result;
enum { VK_OK = 0, VK_OUT_OF_HOST_MEMORY = -1, VK_INITIALIZATION_FAILED = -3 };

// An instance, a physical device, a device or a queue. It starts with a pointer to the loader's
// dispatch table, which physical devices share with their instance, and queues with their device.
typedef struct vk_dispatchable {
    const void *table;
} *vk_object;

// A surface or a swapchain: 64 bits, in 32-bit programs too.
typedef uint64_t vk_handle;

// How every structure in a `pNext` chain starts.
struct vk_header {
    int32_t type;
    struct vk_header *next;
};

// The start of VkSwapchainCreateInfoKHR.
struct vk_swapchain_info {
    struct vk_header header;
    uint32_t flags;
    vk_handle surface;
};

// The start of VkPresentInfoKHR.
struct vk_present_info {
    struct vk_header header;
    uint32_t semaphore_count;
    const vk_handle *semaphores;
    uint32_t swapchain_count;
    const vk_handle *swapchains;
};

typedef void (*vk_function)(void);
// vkGetInstanceProcAddr or vkGetDeviceProcAddr.
typedef vk_function (*vk_look_up)(vk_object, const char *name);
typedef vk_result (*vk_create_instance)(const struct vk_header *, const void *allocator,
                                        vk_object *);
typedef vk_result (*vk_create_device)(vk_object, const struct vk_header *, const void *allocator,
                                      vk_object *);
// vkDestroyInstance or vkDestroyDevice.
typedef void (*vk_destroy)(vk_object, const void *allocator);
typedef vk_result (*vk_create_swapchain)(vk_object, const struct vk_swapchain_info *,
                                         const void *allocator, vk_handle *);
typedef void (*vk_destroy_swapchain)(vk_object, vk_handle, const void *allocator);
typedef vk_result (*vk_present)(vk_object, const struct vk_present_info *);

// VkLayerInstanceLink or VkLayerDeviceLink: the way to the next layer, or to the driver.
struct vk_link {
    struct vk_link *next;
    vk_look_up look_up_in_instance;
    // Only in a device's link.
    vk_look_up look_up_in_device;
};

// VkLayerInstanceCreateInfo or VkLayerDeviceCreateInfo, where `purpose` is VK_LINKS.
struct vk_loader_info {
    struct vk_header header;
    int32_t purpose;
    struct vk_link *links;
};
enum { VK_LOADER_INSTANCE_INFO = 47, VK_LOADER_DEVICE_INFO = 48, VK_LINKS = 0 };

// VkNegotiateLayerInterface.
struct vk_negotiation {
    struct vk_header header;
    uint32_t version;
    vk_look_up look_up_in_instance;
    vk_look_up look_up_in_device;
    vk_look_up look_up_in_physical_device;
};

#endif
