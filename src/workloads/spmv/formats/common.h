/* The headers of this folder convert CSR to other formats, on the host, for the kernels of any
 * device. A format is built in ksweep_scratch memory, and then uploaded. */
#pragma once

#include <ksweep/spmv.h>
#include <stdbool.h>

enum { FORMATS_PARALLEL_FROM = 1 << 16 };

#define FORMAT_ARRAY(context, Type, count) \
    ((Type *)ksweep_scratch(context, (size_t)(count) * sizeof(Type)))

static inline int32_t row_length(const ksweep_spmv *problem, int32_t row) {
    return problem->host.row_start[row + 1] - problem->host.row_start[row];
}

/* Skips a format whose padding would make it pointless, before anything is allocated for it. */
static inline void format_check_fill(ksweep_context *context, const ksweep_spmv *problem,
                                     int64_t slots) {
    double fill = (double)slots / (problem->nnz ? problem->nnz : 1);
    if ((fill > 3 && slots > 1 << 16) || slots > INT32_MAX)
        ksweep_skip(context, "too padded: the format would hold %.1f times the entries", fill);
}

/* Uploads an array, and counts it as part of the format. */
static inline void *format_upload(ksweep_context *context, const void *host, size_t bytes) {
    context->memory_bytes += bytes;
    return ksweep_upload(context, host, bytes);
}

/* Replaces a pointer to `count` elements on the host, unless it is NULL, with one to their upload.
 */
#define FORMAT_UPLOAD(context, array, count)                                                 \
    ((array) = (array) ? (__typeof__(array))format_upload(context, array,                    \
                                                          (size_t)(count) * sizeof *(array)) \
                       : NULL)

static inline size_t format_csr_bytes(const ksweep_spmv *problem) {
    return (problem->rows + (size_t)1) * sizeof(int32_t) +
           problem->nnz * (sizeof(int32_t) + sizeof(ksweep_value));
}
