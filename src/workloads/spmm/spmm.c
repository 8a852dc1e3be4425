/* The SpMM workload, Y = A X. */
#include "workloads/matrices.h"
#include "workloads/product/product.h"

enum { WIDEST = 1 << 20 };
enum { AXIS_WIDTH = CORE_AXES, AXIS_TRANSPOSE };

#define CUSPARSE(name, summary) \
    { "cusparse-" name, "gpu", "cusparse", true, "cuSPARSE " summary, NULL }

static const BuiltIn kernels[] = {
    {"auto", "cpu", "ours", false,
     "our fastest: sums in registers, and rows in an order that suits the caches",
     TUNABLE("ISA", "CLUSTER")},
    {"auto", "gpu", "ours", false,
     "our fastest: tiles of equal work, of rows that use the same rows of X",
     TUNABLE("CLUSTER", "STACK", "STEPS")},
    {"csr", "cpu", "csr", false, "CSR, with rows shared among threads", NULL},
    {"csr", "gpu", "csr", false, "CSR, a thread for each element of Y", NULL},
    CUSPARSE("csr", "CSR_ALG1, preprocessed"),
    CUSPARSE("csr2", "CSR_ALG2"),
    CUSPARSE("csr3", "CSR_ALG3, preprocessed"),
    CUSPARSE("coo", "COO_ALG1"),
    CUSPARSE("coo2", "COO_ALG2"),
    CUSPARSE("coo3", "COO_ALG3"),
    CUSPARSE("coo4", "COO_ALG4"),
    CUSPARSE("bsr", "BSR_ALG1, with the blocks that take least memory"),
    CUSPARSE("bell", "BLOCKED_ELL_ALG1, on tensor cores; not in f32"),
    CUSPARSE("spmv", "SpMV with CSR_ALG1, for a width of 1"),
    CUSPARSE("stored", "CSR_ALG1 with no transposed copy, for `transposes`"),
    CUSPARSE("stored2", "CSR_ALG2 with no transposed copy, for `transposes`"),
    {0},
};

static const ksweep_parameter parameters[] = {
    {"width", "32", "columns of X and Y", .least = 1, .most = WIDEST, .key = "widths"},
    TRANSPOSE_PARAMETER,
    {0},
};

static bool suits(const BuiltIn *kernel, const char *const *values, const json_t *options) {
    if (needs_transpose(kernel))
        return same(values[AXIS_TRANSPOSE], "true");
    if (kernel && same(kernel->name, "cusparse-spmv"))
        return same(values[AXIS_WIDTH], "1");
    if (kernel && same(kernel->name, "cusparse-bell")) /* it would round to tf32 */
        return !same(values[AXIS_PRECISION], "f32");
    return true;
}

static Cost estimate(Input *input, const char *const *values, const Precision *precision) {
    Cost cost = matrix_input_cost(input, values, precision);
    if (cost.bytes == 0) /* it will be skipped */
        return cost;
    const MatrixShape shape = matrix_input_shape(input, values);
    const double width = g_ascii_strtod(values[AXIS_WIDTH], NULL);
    const double bytes = product_bytes(shape, width, precision);
    cost.flops = 2 * shape.nnz * width;
    cost.host_memory += bytes - cost.bytes;
    cost.bytes = cost.device_memory = bytes;
    return cost;
}

static void describe(ksweep_case *c, ksweep_problem *problem) {
    product_describe(c, problem, (int32_t)ksweep_integer(c, "width"));
}

const Planning ksweep_planning = {
    .options = product_options, .kernels = kernels, .estimate = estimate, .suits = suits};

KSWEEP_WORKLOAD(.name = "spmm", .summary = "sparse matrix times dense matrix, Y = A X",
                .precisions = "f32 f64 f16 bf16", .parameters = parameters,
                .metrics = product_metrics, .throughput = "gflops", .takes_matrices = true,
                .raw = true, .describe = describe, .fill = product_fill, .check = product_check,
                .save = product_save, .saved_extension = "mtx", .release = product_release);
