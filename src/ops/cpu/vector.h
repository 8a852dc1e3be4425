/* A vector of VECTOR_BYTES of sums, with its conversions from and to stored values. This file is
 * read once for each size, and VECTOR_NAME(name) gives each its own names. */
#define Vector VECTOR_NAME(Vector)

typedef ksweep_sum Vector __attribute__((vector_size(VECTOR_BYTES), aligned(SUM_BYTES), may_alias));

#ifndef HALVES
VECTOR_FUNCTION inline Vector VECTOR_NAME(load)(const Stored *from) {
    return *(const Vector *)from;
}

VECTOR_FUNCTION inline void VECTOR_NAME(store)(Stored *to, Vector sums) {
    *(Vector *)to = sums;
}
#else
#define Bits VECTOR_NAME(Bits)
#define Halves VECTOR_NAME(Halves)

typedef uint32_t Bits __attribute__((vector_size(VECTOR_BYTES)));
typedef uint16_t Halves __attribute__((vector_size(VECTOR_BYTES / 2), aligned(2), may_alias));

/* An f16's bits, in the places of an f32's, differ only in the bias of the exponent, which a power
 * of two makes up for. That holds for subnormal numbers too. */
VECTOR_FUNCTION inline Vector VECTOR_NAME(load)(const Stored *from) {
    const Bits bits = __builtin_convertvector(*(const Halves *)from, Bits);
#ifdef KSWEEP_BF16
    return (Vector)(bits << 16);
#else
    const Vector magnitude = (Vector)((bits & 0x7fff) << 13) * 0x1p112F;
    const Bits unbounded = (Bits)(magnitude > 65504.0F) & 0x7f800000;
    return (Vector)((Bits)magnitude | unbounded | (bits & 0x8000) << 16);
#endif
}

/* To the nearest, and a tie to the even one. */
VECTOR_FUNCTION inline void VECTOR_NAME(store)(Stored *to, Vector sums) {
    const Bits is_nan = (Bits)(((Bits)sums & 0x7fffffff) > 0x7f800000);
#ifdef KSWEEP_BF16
    const Bits bits = (Bits)sums;
    const Bits rounded = (bits + 0x7fff + (bits >> 16 & 1)) >> 16;
#else
    const Vector magnitude = (Vector)((Bits)sums & 0x7fffffff);
    const Bits too_large = (Bits)(magnitude >= 65536.0F), bits = (Bits)(magnitude * 0x1p-112F);
    const Bits finite = (bits + 0xfff + (bits >> 13 & 1)) >> 13;
    const Bits rounded = (finite & ~too_large) | (too_large & 0x7c00) | ((Bits)sums >> 16 & 0x8000);
#endif
    *(Halves *)to = __builtin_convertvector(rounded | is_nan, Halves);
}

#undef Bits
#undef Halves
#endif
#undef Vector
