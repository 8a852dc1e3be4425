/* The CPU's GEMM kernels in order, each with its name and what it adds to the one before. The first
 * kind is in cpu/loops.h, and the second in cpu/packed.h. */
#pragma once

#define PACKED_FOR(set) "packed panels and a micro-kernel for " set

#define EACH_RUNG(LOOPS, PACKED)                                          \
    LOOPS("naive", "three loops, on one thread")                          \
    LOOPS("threaded", "the same, with rows shared among threads")         \
    LOOPS("reordered", "and the inner loop along rows")                   \
    LOOPS("blocked", "and blocks of B that stay in cache")                \
    LOOPS("unrolled", "and four rows of B for each pass over a row of C") \
    LOOPS("vector", "and a tile of C in the compiler's vector types")     \
    PACKED("sse", PACKED_FOR("SSE2"))                                     \
    PACKED("avx", PACKED_FOR("AVX"))                                      \
    PACKED("fma", PACKED_FOR("AVX2 with fused multiply-add"))             \
    PACKED("avx512", PACKED_FOR("AVX-512"))                               \
    PACKED("neon", PACKED_FOR("NEON"))                                    \
    PACKED("auto", "our fastest: the widest of those, with packing and threads to suit the shape")
