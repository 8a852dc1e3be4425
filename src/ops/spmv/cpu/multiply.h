/* A template for each_isa.h: multiplies the strips of strips.h. */
#define LANES (ISA_BYTES / (int)sizeof(ksweep_value))
#define PARTS (LINE_VALUES / LANES)
#define Vector ISA_NAME(Vector)
#define Bits ISA_NAME(Bits)
typedef ksweep_value Vector
    __attribute__((vector_size(ISA_BYTES), aligned(sizeof(ksweep_value)), may_alias));
typedef Word Bits __attribute__((vector_size(ISA_BYTES)));

/* Padding gets a zero for x, which keeps an infinity there out of its row. */
ISA_FUNCTION INLINE void ISA_NAME(add_step)(Vector *sums, const ksweep_value *values,
                                            const ksweep_value *x, bool in_columns) {
    __builtin_prefetch(values + AHEAD);
    for (int part = 0; part < PARTS; part++) {
        Vector factors = ((const Vector *)values)[part],
               others = in_columns ? (Vector)(*x - (Vector){0}) : ((const Vector *)x)[part];
        sums[part] += factors * (Vector)((Bits)others & ((Bits)factors != (Bits) - (Vector){0}));
    }
}

ISA_FUNCTION INLINE void ISA_NAME(multiply_slice)(const Strips *a, Steps slice, bool in_columns,
                                                  const ksweep_value *x, ksweep_value *y) {
    const int32_t *key = (const int32_t *)(a->keys + slice.keys_at), *end = key + slice.steps;
    const ksweep_value *values = (const ksweep_value *)(a->step_values + slice.values_at);
    /* The last diagonal is the first to reach each line of x. */
    __builtin_prefetch(x + (slice.steps ? end[-1] : 0) + AHEAD);
    Vector even[PARTS] = {{0}}, odd[PARTS] = {{0}};
    for (; key + 2 <= end; key += 2, values += 2 * LINE_VALUES) {
        ISA_NAME(add_step)(even, values, x + key[0], in_columns);
        ISA_NAME(add_step)(odd, values + LINE_VALUES, x + key[1], in_columns);
    }
    if (key < end)
        ISA_NAME(add_step)(even, values, x + *key, in_columns);
    for (int part = 0; part < PARTS; part++)
        ((Vector *)y)[part] = even[part] + odd[part];
}

ISA_FUNCTION INLINE size_t ISA_NAME(column_at)(const uint16_t *columns, int i, bool wide) {
    return wide ? ((const Wide *)columns)[i] : columns[i];
}

ISA_FUNCTION INLINE Vector ISA_NAME(gather)(const ksweep_value *x, const uint16_t *columns,
                                            int part, bool wide, bool by_instruction) {
#if ISA_BYTES == 64 && defined(KSWEEP_F64)
    if (by_instruction)
        return _mm512_i32gather_pd(
            wide ? _mm256_loadu_si256((const void *)columns)
                 : _mm256_cvtepu16_epi32(_mm_loadu_si128((const void *)columns)),
            x, sizeof *x);
#elif ISA_BYTES == 64
    if (by_instruction)
        return _mm512_i32gather_ps(
            wide ? _mm512_loadu_si512(columns)
                 : _mm512_cvtepu16_epi32(_mm256_loadu_si256((const void *)columns)),
            x, sizeof *x);
#endif
    Vector gathered = {0};
#pragma GCC unroll 16
    for (int lane = 0; lane < LANES; lane++)
        gathered[lane] = x[ISA_NAME(column_at)(columns, part * LANES + lane, wide)];
    return gathered;
}

/* Moves `a` on past the strip's groups and singles. */
ISA_FUNCTION INLINE void ISA_NAME(add_groups)(Strips *a, const Strip *strip, bool wide,
                                              bool by_instruction, const ksweep_value *x,
                                              ksweep_value *restrict y) {
    for (int32_t group = 0; group < strip->groups; group++) {
        Vector sums[PARTS] = {{0}};
        for (int step = *a->lengths++; step > 0; step--, a->columns += LINE_VALUES << wide) {
            __builtin_prefetch(a->columns + AHEAD);
            for (int part = 0; part < PARTS; part++)
                sums[part] += (a->values ? ((const Vector *)a->values)[part]
                                         : (Vector)(a->value - (Vector){0})) *
                              ISA_NAME(gather)(x, a->columns, part, wide, by_instruction);
            if (a->values) {
                a->values += LINE_VALUES;
                __builtin_prefetch(a->values + AHEAD);
            }
        }
        for (int lane = 0; lane < LINE_VALUES; lane++)
            y[*a->rows++] += sums[lane / LANES][lane % LANES];
    }
    for (int32_t single = 0; single < strip->singles; single++, a->columns += 1 << wide)
        y[*a->rows++] +=
            (a->values ? *a->values++ : a->value) * x[ISA_NAME(column_at)(a->columns, 0, wide)];
}

ISA_FUNCTION void ISA_NAME(multiply_strips)(Strips a, bool by_instruction, const ksweep_value *x,
                                            ksweep_value *restrict y) {
    for (const Strip *strip = a.strips; strip < a.strips + a.count; strip++) {
        int32_t row = strip->row, end = row + strip->rows;
        for (; end - row >= LINE_VALUES; row += LINE_VALUES, a.slices++)
            if (a.slices->in_columns)
                ISA_NAME(multiply_slice)(&a, *a.slices, true, x + row, y + row);
            else
                ISA_NAME(multiply_slice)(&a, *a.slices, false, x + row, y + row);
        for (; row < end; row++)
            y[row] = 0;
        const int32_t column = strip->first_column;
        if (column < 0)
            ISA_NAME(add_groups)(&a, strip, true, by_instruction, x, y + strip->row);
        else
            ISA_NAME(add_groups)(&a, strip, false, by_instruction, x + column, y + strip->row);
    }
}

ISA_FUNCTION ksweep_value ISA_NAME(multiply_stretch)(const Stretch *stretch, bool by_instruction,
                                                     const ksweep_value *x) {
    const int32_t *columns = stretch->columns;
    const ksweep_value *values = stretch->values;
    const size_t end = stretch->count;
    size_t first = 0;
    Vector sums[PARTS] = {{0}};
    for (; first + LINE_VALUES <= end; first += LINE_VALUES)
        for (int part = 0; part < PARTS; part++)
            sums[part] +=
                ((const Vector *)&values[first])[part] *
                ISA_NAME(gather)(x, (const uint16_t *)&columns[first], part, true, by_instruction);
    ksweep_value sum = dot(columns, values, x, first, end);
    for (int lane = 0; lane < LINE_VALUES; lane++)
        sum += sums[lane / LANES][lane % LANES];
    return sum;
}

static const Multipliers ISA_NAME(multipliers)[1] = {
    {ISA_NAME(multiply_strips), ISA_NAME(multiply_stretch)}};

#undef LANES
#undef PARTS
#undef Vector
#undef Bits
