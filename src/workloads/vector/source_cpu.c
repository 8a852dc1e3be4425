/* The C dialect, templates/cpu.txt. It is compiled for an instruction set, not a processor, so that
 * `ksweep prepare` can serve any node. */
#include "base/files.h"
#include "build/toolchain.h"
#include "workloads/vector/source.h"

#include <gnu/libc-version.h>

typedef struct {
    const char *flags; /* NULL for a set of another family */
    int vector_bytes;
    const char *streaming_store;
} InstructionSet;

/* By Isa. The stores are volatile so that the compiler keeps them in the order of their addresses.
 */
static const InstructionSet sets[ISAS] = {
#ifdef __x86_64__
    {"-msse2", 16, "__asm__ volatile(\"movntps %1, %0\" : \"=m\"(to) : \"x\"(from))"},
    {"-mavx", 32, "__asm__ volatile(\"vmovntps %1, %0\" : \"=m\"(to) : \"x\"(from))"},
    {"-mavx2 -mfma", 32, "__asm__ volatile(\"vmovntps %1, %0\" : \"=m\"(to) : \"x\"(from))"},
    {"-mavx512vl -mavx512dq -mfma -mprefer-vector-width=512", 64,
     "__asm__ volatile(\"vmovntps %1, %0\" : \"=m\"(to) : \"v\"(from))"},
};
#define FENCE "__asm__ volatile(\"sfence\" ::: \"memory\")"
#define VECTOR_MATHS_SINCE "2.35"
#else
    [ISA_NEON] = {"", 16, "(to) = (from)"},
};
#define FENCE "(void)0"
#define VECTOR_MATHS_SINCE "2.40"
#endif

static bool has_vector_maths(void) {
    return strverscmp(gnu_get_libc_version(), VECTOR_MATHS_SINCE) >= 0;
}

/* glibc declares its vector functions only under -ffast-math, which would change the arithmetic
 * too. Under other names, the compiler also cannot join sin and cos into a call that has no vector
 * form. */
static void declare_maths(const Precision *precision, GString *text) {
    const char *suffix = precision->bytes == sizeof(float) ? "f" : "";
    g_string_append_printf(
        text,
        "typedef %s T;\n#define MATH(name) math_##name\n#define INFINITE __builtin_inf()\n"
        "#define math_fabs __builtin_fabs%s\n",
        *suffix ? "float" : "double", suffix);
    for (Op op = OP_EXP; op < OP_MIN; op++) {
        const char *name = operators[op].name;
        if (op == OP_SQRT || op == OP_CEIL || op == OP_FLOOR)
            g_string_append_printf(text, "#define math_%s __builtin_%s%s\n", name, name, suffix);
        else
            g_string_append_printf(
                text, "__attribute__((const, nothrow%s)) T math_%s(T%s) __asm__(\"%s%s\");\n",
                has_vector_maths() ? ", simd(\"notinbranch\")" : "", name,
                op == OP_POW ? ", T" : "", name, suffix);
    }
}

static void define_tuning(const Precision *precision, Tuning tuning, GString *text) {
    const long block = tuning.block * tuning.work, cache_line = 64 / (long)precision->bytes;
    const long piece = CLAMP(tuning.width, cache_line, block);
    g_string_append_printf(text, "#define BLOCK %ld\n#define PIECE %ld\n", block, piece);
    if (tuning.width)
        g_string_append_printf(text, "#define SIMD() _Pragma(\"omp simd simdlen(%ld)\")\n",
                               tuning.width);
    else
        g_string_append(text, "#define SIMD() _Pragma(\"omp simd\")\n");
}

static char *source_text(const ksweep_vector *p, const Precision *precision, Tuning tuning,
                         Isa isa) {
    g_autofree char *template = installed_text("vector/cpu.txt", NULL);
    GString *text = g_string_new("#define FENCE " FENCE "\n");
    g_string_append_printf(text, "#define BYTES %d\n#define STREAM(to, from) %s\n",
                           sets[isa].vector_bytes, sets[isa].streaming_store);
    declare_maths(precision, text);
    source_of_value(p, precision, "static inline __attribute__((always_inline))", text);
    define_tuning(precision, tuning, text);
    g_string_append_printf(text, "#define IN_PLACE %d\n", p->parsed->updated >= 0);
    g_string_append(text, "#define EACH_VECTOR(DO) ");
    source_for_each(text, p->vector_count, "DO(@) ");
    g_string_append(text, "\n#define READ_OPERANDS ");
    source_for_each(text, p->vector_count, "const T *const v@ = vectors[@]; ");
    source_for_each(text, p->scalar_count, "const T s@ = (T)scalars[@]; ");
    g_string_append_printf(text, "\n%s",
                           template ? template : "#error the template is not installed");
    return g_string_free(text, false);
}

Build *source_for_cpu(const ksweep_vector *p, const Precision *precision, Tuning tuning, Isa isa) {
    if (!sets[isa].flags)
        return NULL;
    g_autofree char *text = source_text(p, precision, tuning, isa);
    g_autofree char *folder = installed_path("share/ksweep/vector");
    Build *build = build_new(folder, "pass.so", ANY_TARGET, LEAST_BUILD_TIMEOUT);
    build->works_in_scratch = true;
    build_add_file(build, "pass.c", text);
    BuildStep *step = build_add_step(build, "compile");
    step->has_version = true;
    arguments_add(step->arguments, usual_c_compiler);
    arguments_add_words(step->arguments, sets[isa].flags);
    /* Without -fno-builtin, a piece of a copy becomes a memcpy, and goes through the stack. */
    arguments_add_words(step->arguments,
                        "-O3 -fopenmp-simd -ffp-contract=fast -fno-builtin -fno-math-errno "
                        "-fno-trapping-math -w -shared -fPIC -o pass.so pass.c -lm");
    return build;
}
