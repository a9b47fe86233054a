#include <stddef.h>

#include "dispatch.h"

const fc_backend *fc_backend_at(int index) {
    const fc_backend *usable[2];
    int count = 0;
#if defined(__aarch64__)
    usable[count++] = &fc_backend_neon;
#elif defined(__x86_64__)
    if (__builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma")) usable[count++] = &fc_backend_avx2;
#endif
    usable[count++] = &fc_backend_portable;
    return index >= 0 && index < count ? usable[index] : NULL;
}

const char *fc_backend_name(const fc_backend *backend) { return backend->name; }
