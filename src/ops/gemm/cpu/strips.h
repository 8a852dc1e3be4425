/* A template for each_isa.h: the kernels of small.h. Each computes a strip of C's columns. */
#define LANES (ISA_BYTES / (int)sizeof(ksweep_value))
#define Vector ISA_NAME(Register)
#define InMemory ISA_NAME(Vector)
#define Indexes ISA_NAME(Indexes)
#define Half ISA_NAME(Half)
#define STRIP_OPERANDS const ksweep_value *a, const ksweep_value *b, ksweep_value *c
typedef ksweep_value Vector __attribute__((vector_size(ISA_BYTES)));
typedef Index Indexes __attribute__((vector_size(ISA_BYTES)));
typedef ksweep_value Half
    __attribute__((vector_size(ISA_BYTES / 2), aligned(sizeof(ksweep_value)), may_alias));

/* Lanes of `low` and then `high`, by `indexes`, which must come out as constants. */
ISA_FUNCTION INLINE Vector ISA_NAME(pick)(Vector low, Vector high, Indexes indexes) {
#ifdef __clang__
    Vector picked;
    UNROLLED for (int lane = 0; lane < LANES; lane++) {
        const Index index = indexes[lane];
        picked[lane] = index < LANES ? low[index % LANES] : high[index % LANES];
    }
    return picked;
#else
    return __builtin_shuffle(low, high, indexes);
#endif
}

/* 0, 1, 2 and so on. */
ISA_FUNCTION INLINE Indexes ISA_NAME(lane_numbers)(void) {
    Indexes indexes = {0};
    UNROLLED for (int lane = 0; lane < LANES; lane++) indexes[lane] = lane;
    return indexes;
}

/* `count` elements, a power of two, again and again across a vector. */
ISA_FUNCTION INLINE Vector ISA_NAME(repeat)(const ksweep_value *from, int count) {
    typedef uint64_t Pairs __attribute__((vector_size(ISA_BYTES)));
    if (count == LANES)
        return *(const InMemory *)from;
#if ISA_BYTES == 64
    if (count * sizeof *from == 32)
        return (Vector)_mm512_broadcast_f64x4(_mm256_loadu_pd((const double *)from));
    if (count * sizeof *from == 16)
        return (Vector)_mm512_broadcast_f32x4(_mm_loadu_ps((const float *)from));
#elif ISA_BYTES == 32
    if (count * sizeof *from == 16)
        return (Vector)_mm256_broadcast_ps((const void *)from);
#endif
    if (count == 1)
        return *from - (Vector){0};
    uint64_t pair;
    memcpy(&pair, from, sizeof pair);
    return (Vector)((Pairs){0} + pair);
}

/* Half a vector from `from`, and half from `apart` elements further. */
ISA_FUNCTION INLINE Vector ISA_NAME(load_halves)(const ksweep_value *from, int64_t apart) {
    const Half low = *(const Half *)from, high = *(const Half *)(from + apart);
#if ISA_BYTES == 64
    return (Vector)_mm512_insertf64x4(_mm512_castpd256_pd512((__m256d)low), (__m256d)high, 1);
#elif ISA_BYTES == 32
    return (Vector)_mm256_set_m128((__m128)high, (__m128)low);
#else
    Vector vector;
    UNROLLED for (int lane = 0; lane < LANES / 2; lane++) {
        vector[lane] = low[lane];
        vector[LANES / 2 + lane] = high[lane];
    }
    return vector;
#endif
}

/* Stores `count` lanes, from lane `first` on. */
ISA_FUNCTION INLINE void ISA_NAME(store_lanes)(ksweep_value *to, Vector vector, int first,
                                               int count) {
#if ISA_BYTES == 64 /* gcc would take these through the stack */
    if (count == LANES / 2) {
        const __m512d whole = (__m512d)vector;
        _mm256_storeu_pd((double *)to,
                         first ? _mm512_extractf64x4_pd(whole, 1) : _mm512_castpd512_pd256(whole));
        return;
    }
#endif
    memcpy(to, (const ksweep_value *)&vector + first, count * sizeof *to);
}

ISA_FUNCTION INLINE void ISA_NAME(load_row)(Vector *row, const ksweep_value *b, int vectors,
                                            bool halves, int64_t last) {
    if (halves) {
        row[0] = ISA_NAME(load_halves)(b, last);
        return;
    }
    UNROLLED for (int v = 0; v < vectors - 1; v++) row[v] = *(const InMemory *)(b + v * LANES);
    row[vectors - 1] = *(const InMemory *)(b + (vectors > 1 ? last : 0));
}

ISA_FUNCTION INLINE void ISA_NAME(store_row)(ksweep_value *c, const Vector *sums, int vectors,
                                             bool halves, int64_t last) {
    if (halves) {
        ISA_NAME(store_lanes)(c, sums[0], 0, LANES / 2);
        ISA_NAME(store_lanes)(c + last, sums[0], LANES / 2, LANES / 2);
        return;
    }
    UNROLLED for (int v = 0; v < vectors - 1; v++) * (InMemory *)(c + v * LANES) = sums[v];
    *(InMemory *)(c + (vectors > 1 ? last : 0)) = sums[vectors - 1];
}

/* A strip of one vector and few terms. All of its B stays in registers, and a row of A is read at
 * constant offsets. The processor overlaps the sums of several rows by itself. */
ISA_FUNCTION INLINE void ISA_NAME(multiply_held)(const Strip *strip, STRIP_OPERANDS, int terms,
                                                 bool halves) {
    const int chains = terms > HELD_IN_ONE_CHAIN ? 2 : 1;
    const int64_t lda = strip->lda, ldb = strip->ldb, ldc = strip->ldc, last = strip->last;
    Vector held[MOST_HELD];
    UNROLLED for (int l = 0; l < terms; l++, b += ldb) {
        HIDE(b);
        ISA_NAME(load_row)(&held[l], b, 1, halves, last);
    }
    for (int64_t left = strip->rows; left > 0; left--, a += lda, c += ldc) {
        Vector sums[2];
        UNROLLED for (int l = 0; l < chains; l++) sums[l] = a[l] * held[l];
        UNROLLED for (int l = chains; l < terms; l++) sums[l % chains] += a[l] * held[l];
        if (chains > 1)
            sums[0] += sums[1];
        ISA_NAME(store_row)(c, sums, 1, halves, last);
    }
}

/* Tiles of `rows` by `vectors`, one below the other, each summed in registers. */
ISA_FUNCTION INLINE void ISA_NAME(multiply_strip)(const Strip *strip, STRIP_OPERANDS, int rows,
                                                  int vectors, bool halves) {
    const int upper_rows = rows > 4 ? (rows + 1) / 2 : rows;
    const int64_t lda = strip->lda, ldb = strip->ldb, last = strip->last;
    int64_t rows_left = strip->rows;
    do {
        Vector sums[STRIP_ROWS][MOST_VECTORS];
        UNROLLED for (int r = 0; r < rows; r++) UNROLLED for (int v = 0; v < vectors; v++)
            sums[r][v] = (Vector){0};
        const ksweep_value *upper = a, *lower = a + upper_rows * lda, *end = a + strip->k;
        const ksweep_value *b_row = b;
        do {
            HIDE(upper);
            if (rows > upper_rows)
                HIDE(lower);
            Vector row[MOST_VECTORS];
            ISA_NAME(load_row)(row, b_row, vectors, halves, last);
            UNROLLED for (int r = 0; r < rows; r++) {
                const ksweep_value factor =
                    r < upper_rows ? upper[r * lda] : lower[(r - upper_rows) * lda];
                UNROLLED for (int v = 0; v < vectors; v++) sums[r][v] += factor * row[v];
            }
            b_row += ldb;
            lower++;
        } while (++upper < end);
        const int64_t ldc = strip->ldc;
        UNROLLED for (int r = 0; r < rows; r++, c += ldc) {
            HIDE(c);
            ISA_NAME(store_row)(c, sums[r], vectors, halves, last);
        }
        a += rows * lda;
        rows_left -= rows;
    } while (rows_left > 0);
}

/* Weaves `fold` rows of B into one vector, in which each column's terms are neighbours. */
ISA_FUNCTION INLINE Vector ISA_NAME(weave)(const ksweep_value *b, int64_t ldb, int fold) {
    const int cols = LANES / fold;
    const Indexes lanes = ISA_NAME(lane_numbers)();
    Vector rows = ISA_NAME(repeat)(b, cols);
    UNROLLED for (int term = 1; term < fold; term++) {
        const Indexes from_this_row = (lanes / cols == term) & LANES;
        rows = ISA_NAME(pick)(rows, ISA_NAME(repeat)(b + term * ldb, cols), lanes + from_this_row);
    }
    return ISA_NAME(pick)(rows, rows, lanes % fold * cols + lanes / fold);
}

/* `rows` rows of a folded strip. `fresh` marks the lanes of the last step that count. */
ISA_FUNCTION INLINE void ISA_NAME(multiply_folded_tile)(const Strip *strip, const ksweep_value *a,
                                                        ksweep_value *c, int64_t row, int rows,
                                                        int fold, const Vector *woven,
                                                        Indexes fresh) {
    const int cols = LANES / fold;
    const int64_t lda = strip->lda, ldc = strip->ldc;
    a += row * lda;
    const ksweep_value *last = a + strip->k - fold;
    Vector sums[FOLDED_ROWS];
    UNROLLED for (int r = 0; r < rows; r++) sums[r] =
        (Vector)((Indexes)ISA_NAME(repeat)(last + r * lda, fold) & fresh) * woven[0];
    for (; a < last; a += fold) {
        HIDE(a);
        const Vector terms = *++woven;
        UNROLLED for (int r = 0; r < rows; r++) sums[r] +=
            ISA_NAME(repeat)(a + r * lda, fold) * terms;
    }

    /* Each pass adds neighbouring lanes, and so fits two vectors in one. */
    const Indexes even = ISA_NAME(lane_numbers)() * 2;
    const int passes = __builtin_ctz(fold);
    UNROLLED for (int pass = 1; pass <= passes; pass++) {
        const int left = rows >> pass;
        UNROLLED for (int i = 0; i < left; i++) {
            const Vector first = sums[2 * i], second = sums[2 * i + 1];
            sums[i] = ISA_NAME(pick)(first, second, even) + ISA_NAME(pick)(first, second, even + 1);
        }
    }
    c += row * ldc;
    UNROLLED for (int r = 0; r < rows; r++, c += ldc) {
        HIDE(c);
        ISA_NAME(store_lanes)(c, sums[r / fold], r % fold * cols, cols);
    }
}

/* A strip of LANES / fold columns, in which a multiply-add takes `fold` terms of each. The last
 * step ends at the last term. Where it overlaps the one before, both factors are cleared, since an
 * infinity times 0 would be NaN. */
ISA_FUNCTION INLINE void ISA_NAME(multiply_folded)(const Strip *given, STRIP_OPERANDS, int fold) {
    const Strip strip = *given;
    const int64_t steps = (strip.k - 1) / fold; /* before the last */
    const Index repeated = (Index)((steps + 1) * fold - strip.k);
    const Indexes fresh = ISA_NAME(lane_numbers)() % fold >= repeated;
    Vector woven[SMALL_TERMS / 2] __attribute__((aligned(ISA_BYTES)));
    const ksweep_value *last = b + (strip.k - fold) * strip.ldb;
    woven[0] = (Vector)((Indexes)ISA_NAME(weave)(last, strip.ldb, fold) & fresh);
    for (int64_t step = 0; step < steps; step++)
        woven[step + 1] = ISA_NAME(weave)(b + step * fold * strip.ldb, strip.ldb, fold);

    /* The last tile moves up to end at the last row. It is a half one where that is enough. */
    const int half = FOLDED_ROWS / 2;
    const int spare_rows = fold <= half ? half : 0;
    int64_t row = 0;
    for (; strip.rows - row > spare_rows; row += FOLDED_ROWS) {
        const int64_t top = least(row, strip.rows - FOLDED_ROWS);
        ISA_NAME(multiply_folded_tile)(&strip, a, c, top, FOLDED_ROWS, fold, woven, fresh);
    }
    if (spare_rows && row < strip.rows)
        ISA_NAME(multiply_folded_tile)(&strip, a, c, strip.rows - half, half, fold, woven, fresh);
}

/* The tallest tile that leaves registers for a row of B and an element of A. */
#define FITTING(vectors) ((ISA_REGISTERS - 1 - (vectors)) / (vectors))
#define TALLEST(vectors) (FITTING(vectors) < STRIP_ROWS ? FITTING(vectors) : STRIP_ROWS)
#define DEEPEST_HELD (ISA_REGISTERS - 2 < MOST_HELD ? ISA_REGISTERS - 2 : MOST_HELD)
#define STRIP_KERNEL(name)                                                                     \
    ISA_FUNCTION ksweep_status ISA_NAME(name)(const void *strip, const void *a, const void *b, \
                                              void *c)
#define DEFINE_STRIP(rows, width)                                                  \
    STRIP_KERNEL(strip_##rows##_##width) {                                         \
        const int vectors = (width) ? (width) : 1;                                 \
        if ((rows) <= TALLEST(vectors))                                            \
            ISA_NAME(multiply_strip)(strip, a, b, c, rows, vectors, (width) == 0); \
        return KSWEEP_SUCCESS;                                                     \
    }
#define DEFINE_HELD(terms, width)                                         \
    STRIP_KERNEL(held_##terms##_##width) {                                \
        if ((terms) <= DEEPEST_HELD)                                      \
            ISA_NAME(multiply_held)(strip, a, b, c, terms, (width) == 0); \
        return KSWEEP_SUCCESS;                                            \
    }
#define DEFINE_FOLDED(fold)                                  \
    STRIP_KERNEL(folded_##fold) {                            \
        if ((fold) <= LANES)                                 \
            ISA_NAME(multiply_folded)(strip, a, b, c, fold); \
        return KSWEEP_SUCCESS;                               \
    }
#define LIST_STRIP(rows, vectors) [(rows)-1][vectors] = ISA_NAME(strip_##rows##_##vectors),
#define LIST_HELD(terms, width) [(terms)-1][width] = ISA_NAME(held_##terms##_##width),
EACH_STRIP(DEFINE_STRIP)
EACH_HELD(DEFINE_HELD)
DEFINE_FOLDED(2)
DEFINE_FOLDED(4)
DEFINE_FOLDED(8)

static const StripKernels ISA_NAME(strip_kernels)[1] = {
    {LANES,
     ISA_REGISTERS > 16 ? 4 : 3,
     DEEPEST_HELD,
     {TALLEST(1), TALLEST(1), TALLEST(2), TALLEST(3), TALLEST(4)},
     {EACH_STRIP(LIST_STRIP)},
     {EACH_HELD(LIST_HELD)},
     {ISA_NAME(folded_2), ISA_NAME(folded_4), ISA_NAME(folded_8)}}};

#undef LANES
#undef Vector
#undef InMemory
#undef Indexes
#undef Half
#undef STRIP_OPERANDS
#undef FITTING
#undef TALLEST
#undef DEEPEST_HELD
#undef STRIP_KERNEL
#undef DEFINE_STRIP
#undef DEFINE_HELD
#undef LIST_HELD
#undef DEFINE_FOLDED
#undef LIST_STRIP
