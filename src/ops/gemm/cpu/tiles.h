/* A template for each_isa.h: the micro-kernels. Each keeps a tile of C in registers. */
#define LANES (ISA_BYTES / (int)sizeof(ksweep_value))
#define Vector ISA_NAME(Vector)
typedef ksweep_value Vector
    __attribute__((vector_size(ISA_BYTES), aligned(sizeof(ksweep_value)), may_alias));

/* The first `count` lanes, touching no memory beyond them. The others load as 0. */
#if ISA_BYTES == 64
ISA_FUNCTION INLINE Vector ISA_NAME(load_part)(const ksweep_value *from, int count) {
    return OF_PRECISION(_mm512_maskz_loadu)((1U << count) - 1, from);
}
ISA_FUNCTION INLINE void ISA_NAME(store_part)(ksweep_value *to, int count, Vector vector) {
    OF_PRECISION(_mm512_mask_storeu)(to, (1U << count) - 1, vector);
}
#elif ISA_BYTES == 32
ISA_FUNCTION INLINE __m256i ISA_NAME(mask)(int count) {
    static const int32_t words[16] = {-1, -1, -1, -1, -1, -1, -1, -1};
    return _mm256_loadu_si256((const void *)&words[8 - count * 8 / LANES]);
}
ISA_FUNCTION INLINE Vector ISA_NAME(load_part)(const ksweep_value *from, int count) {
    return OF_PRECISION(_mm256_maskload)(from, ISA_NAME(mask)(count));
}
ISA_FUNCTION INLINE void ISA_NAME(store_part)(ksweep_value *to, int count, Vector vector) {
    OF_PRECISION(_mm256_maskstore)(to, ISA_NAME(mask)(count), vector);
}
#else
ISA_FUNCTION INLINE Vector ISA_NAME(load_part)(const ksweep_value *from, int count) {
    Vector vector = {0};
    UNROLLED for (int lane = 0; lane < LANES; lane++) if (lane < count) vector[lane] = from[lane];
    return vector;
}
ISA_FUNCTION INLINE void ISA_NAME(store_part)(ksweep_value *to, int count, Vector vector) {
    UNROLLED for (int lane = 0; lane < LANES; lane++) if (lane < count) to[lane] = vector[lane];
}
#endif

ISA_FUNCTION INLINE Vector ISA_NAME(load)(const ksweep_value *from, bool partial, int count) {
    return partial ? ISA_NAME(load_part)(from, count) : *(const Vector *)from;
}

/* Adds terms [first, end) to a tile, by outer products. */
ISA_FUNCTION INLINE void ISA_NAME(add_terms)(Vector sums[][MOST_VECTORS], const Tile *tile,
                                             int rows, int vectors, bool partial, int64_t first,
                                             int64_t end, bool ahead) {
    const ksweep_value *a = tile->a, *b = tile->b + first * tile->ldb;
    const int64_t lda = tile->lda, ldb = tile->ldb;
    const int last = tile->last;
    for (int64_t l = first; l < end; l++, b += ldb) {
        Vector row[MOST_VECTORS];
        UNROLLED for (int v = 0; v < vectors; v++) {
            if (ahead && v * ISA_BYTES % 64 == 0)
                __builtin_prefetch(b + (AHEAD * vectors + v) * LANES);
            row[v] = ISA_NAME(load)(b + v * LANES, partial && v == vectors - 1, last);
        }
        UNROLLED for (int r = 0; r < rows; r++) UNROLLED for (int v = 0; v < vectors; v++)
            sums[r][v] += a[r * lda + l] * row[v];
    }
}

ISA_FUNCTION INLINE void ISA_NAME(multiply_tile)(const Tile *tile, int rows, int vectors,
                                                 bool partial) {
    Vector sums[MOST_ROWS][MOST_VECTORS];
    UNROLLED for (int r = 0; r < rows; r++) UNROLLED for (int v = 0; v < vectors; v++) sums[r][v] =
        (Vector){0};
    /* Operands from memory are fetched a few lines at a time, since a burst would stall the loop.
     */
    int64_t done = 0;
    if (!partial && tile->next_a)
        for (int64_t r = 0, length = tile->k / rows; r < rows; r++, done += length) {
            for (int at = 0; at < vectors * LANES + LINE - 1; at += LINE)
                __builtin_prefetch(tile->c + r * tile->ldc + at, 0, 2);
            for (int line = 0; line < tile->next_lines; line++)
                __builtin_prefetch(tile->next_a + r * tile->lda + line * LINE, 0, 2);
            ISA_NAME(add_terms)(sums, tile, rows, vectors, false, done, done + length, true);
        }
    ISA_NAME(add_terms)(sums, tile, rows, vectors, partial, done, tile->k, false);

    ksweep_value *c = tile->c;
    const int64_t ldc = tile->ldc;
    const int last = tile->last;
    if (tile->add)
        UNROLLED for (int r = 0; r < rows; r++) UNROLLED for (int v = 0; v < vectors; v++)
            sums[r][v] +=
            ISA_NAME(load)(c + r * ldc + v * LANES, partial && v == vectors - 1, last);
    UNROLLED for (int r = 0; r < rows; r++, c += ldc) UNROLLED for (int v = 0; v < vectors; v++) {
        if (partial && v == vectors - 1)
            ISA_NAME(store_part)(c + v * LANES, last, sums[r][v]);
        else
            ((Vector *)c)[v] = sums[r][v];
    }
}

ISA_FUNCTION INLINE ksweep_value ISA_NAME(sum_lanes)(Vector vector) {
#if ISA_BYTES == 64
    return OF_PRECISION(_mm512_reduce_add)(vector);
#else
    UNROLLED for (int half = LANES / 2; half; half /= 2)
        UNROLLED for (int lane = 0; lane < half; lane++) vector[lane] += vector[lane + half];
    return vector[0];
#endif
}

/* For columns too few to fill a vector, by inner products. B is transposed, with zeros up to a
 * whole vector. */
ISA_FUNCTION INLINE void ISA_NAME(multiply_dots)(const Tile *tile, int rows, int cols) {
    Vector sums[DOT_ROWS][DOT_COLS];
    const int64_t whole = tile->k - tile->k % LANES;
    UNROLLED for (int r = 0; r < rows; r++) {
        Vector a = ISA_NAME(load_part)(tile->a + r * tile->lda + whole, (int)(tile->k - whole));
        UNROLLED for (int j = 0; j < cols; j++) sums[r][j] =
            a * *(const Vector *)(tile->b + j * tile->ldb + whole);
    }
    for (int64_t l = 0; l < whole; l += LANES)
        UNROLLED for (int r = 0; r < rows; r++) UNROLLED for (int j = 0; j < cols; j++)
            sums[r][j] += *(const Vector *)(tile->a + r * tile->lda + l) *
                          *(const Vector *)(tile->b + j * tile->ldb + l);
    UNROLLED for (int r = 0; r < rows; r++) UNROLLED for (int j = 0; j < cols; j++)
        tile->c[r * tile->ldc + j] =
        ISA_NAME(sum_lanes)(sums[r][j]) + (tile->add ? tile->c[r * tile->ldc + j] : 0);
}

/* Copies `cols` of B into panels of `width`, each of which the micro-kernel then reads in order. */
ISA_FUNCTION void ISA_NAME(pack)(const ksweep_value *b, int64_t ldb, int64_t k, int64_t cols,
                                 int64_t width, ksweep_value *to) {
    for (int64_t l = 0; l < k; l++, b += ldb)
        for (int64_t first = 0; first < cols; first += width)
            for (int64_t j = 0; j < width && first + j < cols; j += LANES) {
                __builtin_prefetch(b + PACK_AHEAD * ldb + first + j, 0, 2);
                *(Vector *)(to + first * k + l * width + j) = ISA_NAME(load)(
                    b + first + j, cols - first - j < LANES, (int)(cols - first - j));
            }
}

/* As many rows as leave registers for one row of B and an element of A. */
#define ROWS_FOR(vectors)                                    \
    ((ISA_REGISTERS - 1 - (vectors)) / (vectors) < MOST_ROWS \
         ? (ISA_REGISTERS - 1 - (vectors)) / (vectors)       \
         : MOST_ROWS)
#define DEFINE_TILES(rows, vectors)                                            \
    ISA_FUNCTION void ISA_NAME(whole_##rows##_##vectors)(const Tile *tile) {   \
        if ((rows) <= ROWS_FOR(vectors))                                       \
            ISA_NAME(multiply_tile)(tile, rows, vectors, false);               \
    }                                                                          \
    ISA_FUNCTION void ISA_NAME(partial_##rows##_##vectors)(const Tile *tile) { \
        if ((rows) <= ROWS_FOR(vectors))                                       \
            ISA_NAME(multiply_tile)(tile, rows, vectors, true);                \
    }                                                                          \
    ISA_FUNCTION void ISA_NAME(dots_##rows##_##vectors)(const Tile *tile) {    \
        if ((rows) <= DOT_ROWS)                                                \
            ISA_NAME(multiply_dots)(tile, rows, vectors);                      \
    }
#define LIST_TILES(rows, vectors)                                    \
    [(rows)-1][(vectors)-1] = {ISA_NAME(whole_##rows##_##vectors),   \
                               ISA_NAME(partial_##rows##_##vectors), \
                               ISA_NAME(dots_##rows##_##vectors)},
EACH_SHAPE(DEFINE_TILES)

static const Kernels ISA_NAME(kernels)[1] = {
    {LANES,
     {ROWS_FOR(1), ROWS_FOR(2), ROWS_FOR(3), ISA_REGISTERS > 16 ? ROWS_FOR(4) : 0},
     ISA_NAME(pack),
     {EACH_SHAPE(LIST_TILES)}}};

#undef LANES
#undef Vector
#undef ROWS_FOR
#undef DEFINE_TILES
#undef LIST_TILES
