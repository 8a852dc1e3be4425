/* Reads ISA_TEMPLATE once for each instruction set; see isa.h. */
#include "device/isa.h"

#ifdef __x86_64__
#define ISA_REGISTERS 16
#define ISA_BYTES 16
#define ISA_NAME(name) name##_sse
#define ISA_FUNCTION static
#include ISA_TEMPLATE
#undef ISA_BYTES
#undef ISA_NAME
#undef ISA_FUNCTION

#define ISA_BYTES 32
#define ISA_NAME(name) name##_avx
#define ISA_FUNCTION __attribute__((target("avx"))) static
#include ISA_TEMPLATE
#undef ISA_NAME
#undef ISA_FUNCTION

#define ISA_NAME(name) name##_fma
#define ISA_FUNCTION __attribute__((target("avx2,fma"))) static
#include ISA_TEMPLATE
#undef ISA_REGISTERS
#undef ISA_BYTES
#undef ISA_NAME
#undef ISA_FUNCTION

#define ISA_BYTES 64
#define ISA_NAME(name) name##_avx512
#define ISA_FUNCTION __attribute__((target("avx512f,avx512vl,avx2,fma"))) static
#else
#define ISA_BYTES 16
#define ISA_NAME(name) name##_neon
#define ISA_FUNCTION static
#endif
#ifdef __arm__
#define ISA_REGISTERS 16
#else
#define ISA_REGISTERS 32
#endif
#include ISA_TEMPLATE
#undef ISA_REGISTERS
#undef ISA_BYTES
#undef ISA_NAME
#undef ISA_FUNCTION
#undef ISA_TEMPLATE
