/* Each operation's function that plans: it describes the operands, for plan.c. */
#include "device/isa.h"
#include "ops/gemm/ladder.h"
#include "ops/planning.h"

static Array matrix(const char *name, int64_t rows, int64_t cols, int64_t ld) {
    return (Array){name, rows, cols, ld};
}

static Array vector(const char *name, int64_t length) {
    return matrix(name, 1, length, length);
}

static ksweep_status refuse_plan(ksweep_plan **plan, ksweep_error *error, const char *reason) {
    if (plan)
        *plan = NULL;
    return refuse(error, KSWEEP_BAD_ARGUMENT, "%s", reason);
}

ksweep_status ksweep_spmv_plan(ksweep_plan **plan, const ksweep_sparse *a,
                               const ksweep_options *options, ksweep_error *error) {
    if (!a)
        return refuse_plan(plan, error, "the matrix is NULL");
    Request request = {OP_SPMV, a->type, {vector("x", a->cols)}, {vector("y", a->rows)}, *a};
    return plan_new(plan, &request, options, error);
}

ksweep_status ksweep_spmm_plan(ksweep_plan **plan, const ksweep_sparse *a, int64_t width,
                               int64_t ldx, int64_t ldy, const ksweep_options *options,
                               ksweep_error *error) {
    if (!a)
        return refuse_plan(plan, error, "the matrix is NULL");
    const Array x = matrix("X", a->cols, width, ldx), y = matrix("Y", a->rows, width, ldy);
    Request request = {OP_SPMM, a->type, {x}, {y}, *a};
    return plan_new(plan, &request, options, error);
}

ksweep_status ksweep_sptrsv_plan(ksweep_plan **plan, const ksweep_sparse *l,
                                 const ksweep_options *options, ksweep_error *error) {
    if (!l)
        return refuse_plan(plan, error, "the matrix is NULL");
    if (l->rows != l->cols)
        return refuse_plan(plan, error, "a triangular matrix must be square");
    Request request = {OP_SPTRSV, l->type, {vector("b", l->rows)}, {vector("x", l->rows)}, *l};
    return plan_new(plan, &request, options, error);
}

ksweep_status ksweep_gemm_plan(ksweep_plan **plan, ksweep_datatype type, int64_t m, int64_t n,
                               int64_t k, int64_t lda, int64_t ldb, int64_t ldc,
                               const ksweep_options *options, ksweep_error *error) {
    const Array a = matrix("A", m, k, lda), b = matrix("B", k, n, ldb), c = matrix("C", m, n, ldc);
    Request request = {OP_GEMM, type, {a, b}, {c}};
    return plan_new(plan, &request, options, error);
}

const ksweep_rung *ksweep_gemm_ladder(int index) {
#define RUNG(name, summary) {name, summary},
    static const ksweep_rung rungs[] = {EACH_RUNG(RUNG, RUNG)};
    for (size_t i = 0; i < sizeof rungs / sizeof *rungs; i++) {
        const Isa isa = isa_named(rungs[i].name);
        const bool runs_here = isa == ISAS || isa_present(isa);
        if (runs_here && index == 0)
            return &rungs[i];
        if (runs_here && index > 0)
            index--;
    }
    return NULL;
}

ksweep_status ksweep_sort_plan(ksweep_plan **plan, ksweep_datatype key_type, int64_t count,
                               int payload_bytes, ksweep_order order, const ksweep_options *options,
                               ksweep_error *error) {
    if (payload_bytes != 0 && payload_bytes != 4 && payload_bytes != 8)
        return refuse_plan(plan, error, "payload_bytes must be 0, 4 or 8");
    if (order != KSWEEP_ASCENDING && order != KSWEEP_DESCENDING)
        return refuse_plan(plan, error, "the order must be KSWEEP_ASCENDING or KSWEEP_DESCENDING");
    Request request = {OP_SORT,
                       key_type,
                       {vector("keys_in", count)},
                       {vector("keys_out", count)},
                       .descending = order == KSWEEP_DESCENDING};
    if (payload_bytes) {
        request.in[1] = vector("payloads_in", count);
        request.out[1] = vector("payloads_out", count);
        request.in[1].element_bytes = request.out[1].element_bytes = (size_t)payload_bytes;
    }
    return plan_new(plan, &request, options, error);
}
