/* Vectors of words: all that the sort needs to know of an instruction set. A template; see
 * vectorized.h. */

typedef Word Vector __attribute__((vector_size(VECTOR_BYTES)));
typedef UnsignedWord NAME(UnsignedVector) __attribute__((vector_size(VECTOR_BYTES)));
typedef Word NAME(Unaligned) __attribute__((vector_size(VECTOR_BYTES), aligned(1), may_alias));

INLINED Vector NAME(load)(const Word *from) {
    return *(const NAME(Unaligned) *)from;
}

INLINED void NAME(store)(Word *to, Vector words) {
    *(NAME(Unaligned) *)to = words;
}

INLINED Vector NAME(all)(int64_t word) {
    const Word narrowed = word;
    return (Vector){0} + narrowed;
}

INLINED Vector NAME(lane_numbers)(void) {
#if LANES == 2
    return (Vector){0, 1};
#elif LANES == 4
    return (Vector){0, 1, 2, 3};
#elif LANES == 8
    return (Vector){0, 1, 2, 3, 4, 5, 6, 7};
#else
    return (Vector){0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15};
#endif
}

/* The first `count` lanes, or all if there are fewer. It touches no memory beyond them. */
INLINED Vector NAME(load_some)(const Word *from, int count) {
#if VECTOR_BYTES == 64
    return (Vector)BY_WIDTH(_mm512_maskz_loadu_epi)(first_bits(count), from);
#elif VECTOR_BYTES == 32
    return (Vector)_mm256_maskload_epi32((const int *)from,
                                         (__m256i)(NAME(lane_numbers)() < count));
#else
    Vector words = {0};
    for (int lane = 0; lane < LANES && lane < count; lane++)
        words[lane] = from[lane];
    return words;
#endif
}

INLINED void NAME(store_some)(Word *to, int count, Vector words) {
#if VECTOR_BYTES == 64
    BY_WIDTH(_mm512_mask_storeu_epi)(to, first_bits(count), (__m512i)words);
#else
    if (count >= LANES) {
        NAME(store)(to, words);
        return;
    }
    UNROLLED
    for (int lane = 0; lane < LANES - 1; lane++)
        if (lane < count)
            to[lane] = words[lane];
#endif
}

/* Lanes of both, by their numbers; b's follow a's. It is quick where the numbers are constants. */
INLINED Vector NAME(pick)(Vector a, Vector b, Vector numbers) {
#ifdef __clang__
    Vector picked = a;
    UNROLLED
    for (int lane = 0; lane < LANES; lane++)
        picked[lane] = numbers[lane] < LANES ? a[numbers[lane] % LANES] : b[numbers[lane] % LANES];
    return picked;
#else
    return __builtin_shuffle(a, b, numbers);
#endif
}

/* Leaves the lesser of each two lanes in `a`, and the greater in `b`. */
INLINED void NAME(exchange)(Vector *a, Vector *b) {
    const Vector x = *a, y = *b;
#if VECTOR_BYTES == 64
    *a = (Vector)BY_WIDTH(_mm512_min_epi)((__m512i)x, (__m512i)y);
    /* The three words' exclusive or, for which Intel's processors have a second unit. */
    *b = (Vector)_mm512_ternarylogic_epi32((__m512i)x, (__m512i)y, (__m512i)*a, 0x96);
#elif VECTOR_BYTES == 32 && WORD_BITS == 32
    *a = (Vector)_mm256_min_epi32((__m256i)x, (__m256i)y);
    *b = (Vector)_mm256_max_epi32((__m256i)x, (__m256i)y);
#else
    const Vector change = (x ^ y) & (x > y);
    *a = x ^ change;
    *b = y ^ change;
#endif
}

INLINED Vector NAME(lesser)(Vector a, Vector b) {
    NAME(exchange)(&a, &b);
    return a;
}

INLINED Vector NAME(greater)(Vector a, Vector b) {
    NAME(exchange)(&a, &b);
    return b;
}

INLINED Vector NAME(encode)(Vector bits, Order order) {
    return bits ^ (bits >> (WORD_BITS - 1) & NAME(all)(order.flip_if_negative)) ^
           NAME(all)(order.flip);
}

INLINED Vector NAME(decode)(Vector words, Order order) {
    const Vector bits = words ^ NAME(all)(order.flip);
    return bits ^ (bits >> (WORD_BITS - 1) & NAME(all)(order.flip_if_negative));
}

/* A bit for each of the vector's MASK_BITS equal parts. */
INLINED unsigned NAME(mask_above)(Vector words, Vector pivot) {
#if VECTOR_BYTES == 64
    return JOIN(BY_WIDTH(_mm512_cmpgt_epi), _mask)((__m512i)words, (__m512i)pivot);
#elif VECTOR_BYTES == 32
    return _mm256_movemask_ps((__m256)(words > pivot));
#else
    unsigned mask = 0;
    for (int lane = 0; lane < LANES; lane++)
        mask |= (unsigned)(words[lane] > pivot[0]) << lane;
    return mask;
#endif
}

/* The bytes of the words in a mask. */
INLINED size_t NAME(bytes_of)(unsigned mask) {
#if VECTOR_BYTES == 16
    return (0x4332322132212110U >> 4 * mask & 7) * sizeof(Word);
#else
    return (size_t)__builtin_popcount(mask) * (VECTOR_BYTES / MASK_BITS);
#endif
}

/* Brings the lanes of a mask to the front. With `whole`, the others are sure to follow them. */
INLINED Vector NAME(compact)(Vector words, unsigned mask, bool whole, const Compactions *table) {
#if LANES == 16
    Vector rest = words;
    if (whole) {
        rest = (Vector)_mm512_mask_compress_epi32((__m512i)words, ~mask, (__m512i)words);
        rest = NAME(pick)(rest, rest, LANES - 1 - NAME(lane_numbers)());
    }
    return (Vector)_mm512_mask_compress_epi32((__m512i)rest, mask, (__m512i)words);
#elif VECTOR_BYTES == 64
    const __m512i shifts = (__m512i)(4 * NAME(lane_numbers)());
    const __m512i lanes = _mm512_srlv_epi64(_mm512_set1_epi32(table->lanes[mask]), shifts);
    return (Vector)_mm512_permutexvar_epi64(lanes, (__m512i)words);
#elif VECTOR_BYTES == 32
    const __m256i shifts = _mm256_setr_epi32(0, 4, 8, 12, 16, 20, 24, 28);
    const __m256i lanes = _mm256_srlv_epi32(_mm256_set1_epi32(table->lanes[mask]), shifts);
    return (Vector)_mm256_permutevar8x32_epi32((__m256i)words, lanes);
#else
    Vector moved = words;
    for (int lane = 0; lane < LANES; lane++)
        moved[lane] = words[table->lanes[mask] >> 4 * lane & (LANES - 1)];
    return moved;
#endif
}
