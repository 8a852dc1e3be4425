/* A span's checksum is the sum of this over its 32-bit words. Changing any one word changes it. */
#pragma once

#include <stdint.h>

#define CHECKSUM_TERM(Wide, word, index) \
    ((Wide)((word) + (index)*0x9e3779b1U) * ((index)*0x85ebca6aU + 0xc2b2ae35U))

#ifdef __CUDACC__
__device__
#endif
    static inline uint64_t
    checksum_term(uint32_t word, uint32_t index) {
    return CHECKSUM_TERM(uint64_t, word, index);
}
