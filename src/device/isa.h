/* The instruction sets that CPU code is compiled for, and which of them this processor has. So one
 * binary runs on any processor of its family, at full speed.
 *
 * To write a function once for all, put it in a header, name that as ISA_TEMPLATE, and include
 * each_isa.h. The header is read once for each set, with these macros:
 *
 *   ISA_NAME(name)   a name of its own for this set; ISA_TABLE(name) lists them by Isa
 *   ISA_FUNCTION     what a function starts with
 *   ISA_BYTES, ISA_REGISTERS   the size and number of vector registers */
#pragma once

#include <stdbool.h>
#include <string.h>

#define INLINE inline __attribute__((always_inline))

typedef enum { ISA_SSE, ISA_AVX, ISA_FMA, ISA_AVX512, ISA_NEON, ISAS } Isa;

static inline const char *isa_name(Isa isa) {
    return (const char *const[]){"sse", "avx", "fma", "avx512", "neon"}[isa];
}

/* ISAS where none has that name. */
static inline Isa isa_named(const char *name) {
    int isa = 0;
    while (isa < ISAS && strcmp(isa_name((Isa)isa), name) != 0)
        isa++;
    return (Isa)isa;
}

/* For plain code, which gains only from fused multiply-adds, or only from wider vectors. These take
 * the GNU loader's help. */
#if defined(__x86_64__) && defined(__GLIBC__)
#define FOR_EACH_PROCESSOR __attribute__((target_clones("fma", "default")))
#define WIDEST_VECTORS __attribute__((target_clones("avx512f", "avx2", "default")))
#else
#define FOR_EACH_PROCESSOR
#define WIDEST_VECTORS
#endif

#ifdef __x86_64__
#define ISA_TABLE(name) \
    { name##_sse, name##_avx, name##_fma, name##_avx512 }

static inline bool isa_present(Isa isa) {
    return isa == ISA_SSE || (isa == ISA_AVX && __builtin_cpu_supports("avx")) ||
           (isa == ISA_FMA && __builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma")) ||
           (isa == ISA_AVX512 && __builtin_cpu_supports("avx512vl"));
}
#else
#define ISA_TABLE(name) \
    { [ISA_NEON] = name##_neon }

static inline bool isa_present(Isa isa) {
    return isa == ISA_NEON;
}
#endif

static inline Isa isa_widest(void) {
    Isa isa = ISA_NEON;
    while (!isa_present(isa))
        isa--;
    return isa;
}
