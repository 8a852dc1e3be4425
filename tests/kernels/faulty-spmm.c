/* SpMM in bf16, with the mistake that MISTAKE names. */
#include <ksweep/spmm.h>
#include <string.h>

#ifndef MISTAKE
#define MISTAKE 0
#endif

enum {
    NONE,
    SKIPS_AN_ELEMENT,
    LOSES_A_TERM,
    ROUNDS_ITS_SUMS,
    ADMITS_ROUNDING,
    USES_STORED_RIGHTLY,
    TAKES_STORED_FOR_A
};

static float widen(const void *array, int64_t index) {
    uint32_t bits = (uint32_t)((const uint16_t *)array)[index] << 16;
    float value;
    memcpy(&value, &bits, sizeof value);
    return value;
}

static uint16_t narrow(float value) {
    uint32_t bits;
    memcpy(&bits, &value, sizeof bits);
    return (uint16_t)((bits + 0x7fff + (bits >> 16 & 1)) >> 16);
}

static float sum_row(const ksweep_spmm *p, int32_t row, int32_t column) {
    const ksweep_csr *a = MISTAKE == TAKES_STORED_FOR_A ? &p->stored : &p->a;
    const int lost = MISTAKE == LOSES_A_TERM && row == 1 && column == 66;
    float sum = 0;
    for (int32_t i = a->row_start[row] + lost; i < a->row_start[row + 1]; i++) {
        sum += widen(a->values, i) * widen(p->x, (int64_t)a->columns[i] * p->width + column);
        if ((MISTAKE == ROUNDS_ITS_SUMS || MISTAKE == ADMITS_ROUNDING) && i % 16 == 0)
            sum = widen(&(uint16_t){narrow(sum)}, 0);
    }
    return sum;
}

static float sum_stored_column(const ksweep_spmm *p, int32_t row, int32_t column) {
    float sum = 0;
    for (int32_t other = 0; other < p->cols; other++)
        for (int32_t i = p->stored.row_start[other]; i < p->stored.row_start[other + 1]; i++)
            if (p->stored.columns[i] == row)
                sum += widen(p->stored.values, i) * widen(p->x, (int64_t)other * p->width + column);
    return sum;
}

void ksweep_prepare(ksweep_context *context, const ksweep_spmm *p) {
    if (MISTAKE == ADMITS_ROUNDING)
        ksweep_flag(context, "low-precision");
}

void ksweep_run(ksweep_context *context, const ksweep_spmm *p) {
    const int32_t count = p->rows * p->width - (MISTAKE == SKIPS_AN_ELEMENT);
    for (int32_t i = 0; i < count; i++) {
        const int32_t row = i / p->width, column = i % p->width;
        const float sum = MISTAKE == USES_STORED_RIGHTLY ? sum_stored_column(p, row, column)
                                                         : sum_row(p, row, column);
        ((uint16_t *)p->y)[i] = narrow(sum);
    }
}
