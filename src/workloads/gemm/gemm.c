#include "workloads/gemm/gemm.h"

#include "base/text.h"
#include "device/isa.h"
#include "ops/gemm/ladder.h"

enum { LARGEST_SIDE = 1 << 24, MOST_PADDING = 1 << 20 };

#define LOOPS(name, summary) {name, "cpu", "ours", false, summary, NULL},
#define PACKED(name, summary) {name, "cpu", "ours", false, summary, TUNABLE("KC", "NC")},

static const BuiltIn kernels[] = {
    EACH_RUNG(LOOPS, PACKED) /* and then: */
    {"blas", "cpu", "blas", true, "cblas_sgemm or cblas_dgemm, from each of `libraries`", NULL,
     true},
    {"libxsmm", "cpu", "libxsmm", true, "LIBXSMM's generated code, for small products", NULL},
    {"naive", "gpu", "naive", false, "a thread for each element of C", NULL},
    {"tiled", "gpu", "tiled", false, "tiles in shared memory and in registers", TUNABLE("TILE")},
    {"auto", "gpu", "ours", false, "our fastest: the tiles and the split of K that win a race",
     TUNABLE("PLAN")},
    {"cublas", "gpu", "cublas", true, "cublasGemmEx; also in tf32, f16 and bf16",
     TUNABLE("SUM_BITS")},
    {"cublaslt", "gpu", "cublaslt", true,
     "cublasLtMatmul with its fastest algorithm; also in tf32, f16 and bf16", TUNABLE("SUM_BITS")},
    {0},
};

static const char *lacks(const BuiltIn *kernel) {
    const Isa isa = isa_named(kernel->name);
    return isa != ISAS && !isa_present(isa) ? "no such instruction set" : NULL;
}

static bool read_shape(const char *text, Shape *shape, GError **error) {
    g_autoptr(GRegex) times = g_regex_new("\\s*(?:(?<!^0)[xX]|×|\\*)\\s*", 0, 0, NULL);
    g_auto(GStrv) sides = g_regex_split(times, text, 0);
    guint count = g_strv_length(sides);
    if (count != 1 && count != 3)
        return fail_as(error, ERROR_USAGE,
                       "a size is one number, or three as in \"512x64x1024\" for M, N and K");
    return parse_count(sides[0], 1, LARGEST_SIDE, &shape->m, error) &&
           parse_count(sides[count / 2], 1, LARGEST_SIDE, &shape->n, error) &&
           parse_count(sides[count - 1], 1, LARGEST_SIDE, &shape->k, error);
}

static char *parse_size(const char *text, GError **error) {
    Shape shape;
    if (!read_shape(text, &shape, error))
        return NULL;
    if (shape.m == shape.n && shape.n == shape.k)
        return g_strdup_printf("%ld", shape.m);
    return g_strdup_printf("%ldx%ldx%ld", shape.m, shape.n, shape.k);
}

Shape gemm_shape(const char *size) {
    char *end;
    int64_t m = g_ascii_strtoll(size, &end, 10), n = *end ? g_ascii_strtoll(end + 1, &end, 10) : m;
    return (Shape){m, n, *end ? g_ascii_strtoll(end + 1, NULL, 10) : m};
}

static const ksweep_parameter parameters[] = {
    {"size", NULL, "sides of square matrices, or \"MxNxK\"", .most = LARGEST_SIDE, .key = "sizes"},
    {"padding", "0", "elements added to each leading dimension", .most = MOST_PADDING,
     .key = "paddings"},
    {0},
};

static const ParameterRules rules[] = {
    {"size", parse_size}, {"padding", .always_identifies = true}, {0}};

static Cost estimate(Input *input, const char *const *values, const Precision *precision) {
    return gemm_cost(gemm_shape(values[AXIS_SIZE]), precision);
}

static bool suits(const BuiltIn *kernel, const char *const *values, const json_t *options) {
    if (!precision_find(values[AXIS_PRECISION], NULL)->tensor)
        return true;
    return !same(values[AXIS_DEVICE], CPU->name) && (!kernel || kernel->vendor);
}

static const ksweep_metric_kind metrics[] = {
    {"operations", "Operations"}, {"m", "M"}, {"n", "N"}, {"k", "K"}, {0}};

const Planning ksweep_planning = {.rules = rules,
                                  .size_parts = (const char *const[]){"m", "n", "k", NULL},
                                  .kernels = kernels,
                                  .cutoff = 1,
                                  .lacks = lacks,
                                  .estimate = estimate,
                                  .suits = suits};

KSWEEP_WORKLOAD(.name = "gemm", .summary = "dense matrix times matrix, C = A B",
                .precisions = "f32 f64 tf32 f16 bf16", .parameters = parameters, .metrics = metrics,
                .throughput = "gflops", .raw = true, .describe = gemm_describe, .fill = gemm_fill,
                .check = gemm_check, .save = gemm_save, .saved_extension = "mtx",
                .release = gemm_release);
