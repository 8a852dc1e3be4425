/* The SpMV workload, y = A x. */
#include "workloads/product/product.h"

#define ON_BOTH(name, file, summary)             \
    {name, "cpu", file, false, summary, NULL}, { \
        name, "gpu", file, false, summary, NULL  \
    }

static const BuiltIn kernels[] = {
    {"auto", "cpu", "ours", false,
     "our fastest: diagonals, columns and groups of like rows, vectorised",
     TUNABLE("ISA", "GATHER", "OWN_THREADS")},
    {"auto", "gpu", "ours", false, "our fastest: the layout that suits the matrix, made on the GPU",
     TUNABLE("LAYOUT", "ITEMS", "CHUNKS", "SIDE", "ATOMICS")},
    {"csr", "cpu", "csr", false, "CSR, vectorised, with the entries shared evenly among threads",
     NULL},
    {"csr", "gpu", "csr", false, "CSR, with the entries shared evenly among blocks, in one launch",
     TUNABLE("ITEMS")},
    {"csr-scalar", "gpu", "csr-rows", false, "CSR, a thread for each row", NULL},
    {"csr-vector", "gpu", "csr-rows", false, "CSR, some lanes of a warp for each row",
     TUNABLE("LANES")},
    ON_BOTH("coo", "hybrid", "coordinates, with the entries shared evenly"),
    ON_BOTH("ell", "hybrid", "ELLPACK: every row padded to the longest"),
    ON_BOTH("dia", "dia", "diagonals, with no column indexes"),
    ON_BOTH("hyb", "hybrid", "ELLPACK for the usual row length, and coordinates for the rest"),
    ON_BOTH("sell", "hybrid", "sliced ELLPACK: each 32 rows padded to their longest"),
    {"cusparse-csr", "gpu", "cusparse", true, "cuSPARSE CSR_ALG1, preprocessed", NULL},
    {"cusparse-csr2", "gpu", "cusparse", true, "cuSPARSE CSR_ALG2, preprocessed", NULL},
    {"cusparse-coo", "gpu", "cusparse", true, "cuSPARSE COO_ALG1, preprocessed", NULL},
    {"cusparse-sell", "gpu", "cusparse", true, "cuSPARSE SELL_ALG1, preprocessed",
     TUNABLE("SLICE")},
    {"cusparse-bsr", "gpu", "cusparse", true,
     "cuSPARSE BSR_ALG1, with the blocks that take least memory", NULL},
    {"cusparse-op", "gpu", "cusparse", true, "cuSPARSE SpMVOp ALG1, from cuSPARSE 12.8", NULL},
    {"cusparse-op2", "gpu", "cusparse", true, "cuSPARSE SpMVOp ALG2, from cuSPARSE 12.8", NULL},
    {"cusparse-stored", "gpu", "cusparse", true,
     "cuSPARSE CSR_ALG1 with no transposed copy, for `transposes`", NULL},
    {0},
};

enum { AXIS_TRANSPOSE = CORE_AXES };

static const ksweep_parameter parameters[] = {TRANSPOSE_PARAMETER, {0}};

static bool suits(const BuiltIn *kernel, const char *const *values, const json_t *options) {
    return !needs_transpose(kernel) || same(values[AXIS_TRANSPOSE], "true");
}

static void describe(ksweep_case *c, ksweep_problem *problem) {
    product_describe(c, problem, 0);
}

const Planning ksweep_planning = {.options = product_options, .kernels = kernels, .suits = suits};

KSWEEP_WORKLOAD(.name = "spmv", .summary = "sparse matrix times vector, y = A x",
                .precisions = "f32 f64 c32 c64", .parameters = parameters,
                .metrics = product_metrics, .throughput = "gflops", .takes_matrices = true,
                .raw = true, .describe = describe, .fill = product_fill, .check = product_check,
                .save = product_save, .saved_extension = "mtx", .release = product_release);
