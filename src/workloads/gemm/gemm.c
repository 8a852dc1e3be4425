#include "workloads/gemm/gemm.h"

#include "base/text.h"
#include "device/isa.h"

enum { LARGEST_SIDE = 1 << 24, MOST_PADDING = 1 << 20 };

#define LOOPS(name, summary) \
    { name, "cpu", "loops", false, summary, NULL }
#define PACKED(name, set)                                                          \
    {                                                                              \
        name, "cpu", "packed", false, "packed panels and a micro-kernel for " set, \
            TUNABLE("KC", "NC")                                                    \
    }

static const BuiltIn kernels[] = {
    LOOPS("naive", "three loops, on one thread"),
    LOOPS("threaded", "the same, with rows shared among threads"),
    LOOPS("reordered", "and the inner loop along rows"),
    LOOPS("blocked", "and blocks of B that stay in cache"),
    LOOPS("unrolled", "and four rows of B for each pass over a row of C"),
    LOOPS("vector", "and a tile of C in the compiler's vector types"),
    PACKED("sse", "SSE2"),
    PACKED("avx", "AVX"),
    PACKED("fma", "AVX2 with fused multiply-add"),
    PACKED("avx512", "AVX-512"),
    PACKED("neon", "NEON with fused multiply-add"),
    {"auto", "cpu", "packed", false,
     "our fastest: the widest of those, with packing and threads to suit the shape",
     TUNABLE("KC", "NC")},
    {"blas", "cpu", "blas", true, "cblas_sgemm or cblas_dgemm, from each of `libraries`", NULL,
     true},
    {"libxsmm", "cpu", "libxsmm", true, "LIBXSMM's generated code, for small products", NULL},
    {"naive", "gpu", "naive", false, "a thread for each element of C", NULL},
    {"tiled", "gpu", "tiled", false, "tiles in shared memory and in registers", TUNABLE("TILE")},
    {"auto", "gpu", "auto", false, "our fastest: the tiles and the split of K that win a race",
     TUNABLE("PLAN")},
    {"cublas", "gpu", "cublas", true, "cublasGemmEx; also in tf32, f16 and bf16",
     TUNABLE("SUM_BITS")},
    {"cublaslt", "gpu", "cublaslt", true,
     "cublasLtMatmul with its fastest algorithm; also in tf32, f16 and bf16", TUNABLE("SUM_BITS")},
    {0},
};

static const char *lacks(const BuiltIn *kernel) {
    for (Isa isa = 0; isa < ISAS; isa++)
        if (same(kernel->name, isa_name(isa)) && !isa_present(isa))
            return "no such instruction set";
    return NULL;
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
    return shape.m == shape.n && shape.n == shape.k
               ? g_strdup_printf("%ld", shape.m)
               : g_strdup_printf("%ldx%ldx%ld", shape.m, shape.n, shape.k);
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
