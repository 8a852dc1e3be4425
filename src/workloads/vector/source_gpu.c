/* The two GPU dialects of templates/gpu.txt. */
#include "base/files.h"
#include "workloads/vector/source.h"

static const char cuda[] = "#define KERNEL extern \"C\" __global__ __launch_bounds__(BLOCK)\n"
                           "#define GLOBAL\n"
                           "#define LOCAL __shared__\n"
                           "#define THREAD ((int)threadIdx.x)\n"
                           "#define GROUP blockIdx.x\n"
                           "#define GROUPS gridDim.x\n"
                           "#define BARRIER __syncthreads()\n"
                           "#define INFINITE __int_as_float(0x7f800000)\n"
                           "#define POINTER(Type, name) Type *name\n"
                           "#define OPEN(name)\n";

/* It takes a buffer and an offset in bytes in place of each pointer. */
static const char opencl[] =
    "#define KERNEL __kernel __attribute__((reqd_work_group_size(BLOCK, 1, 1)))\n"
    "#define GLOBAL __global\n"
    "#define LOCAL __local\n"
    "#define THREAD ((int)get_local_id(0))\n"
    "#define GROUP get_group_id(0)\n"
    "#define GROUPS get_num_groups(0)\n"
    "#define BARRIER barrier(CLK_LOCAL_MEM_FENCE)\n"
    "#define INFINITE INFINITY\n"
    "#define POINTER(Type, name) __global Type *name, long name##_at\n"
    "#define OPEN(name) name += name##_at / sizeof *name;\n";

int64_t source_skew(const ksweep_vector *p, const Precision *precision) {
    const ksweep_slice *leader = p->parsed->reduction || p->out.stride != 1 ? p->vectors : &p->out;
    return leader->stride == 1 ? (int64_t)((uintptr_t)leader->data % 128 / precision->bytes) : 0;
}

static void append_parameters(const ksweep_vector *p, GString *text) {
    g_string_append(text, "#define VECTORS ");
    source_for_each(text, p->vector_count, "POINTER(const T, v@), ");
    g_string_append(text, "\n#define SCALARS ");
    for (int s = 0; s < p->scalar_count; s++)
        g_string_append_printf(text,
                               p->parsed->on_device[s] ? "POINTER(const T, p%d), " : "T s%d, ", s);
    g_string_append(text, "\n#define READ_OPERANDS ");
    source_for_each(text, p->vector_count, "OPEN(v@) ");
    for (int s = 0; s < p->scalar_count; s++)
        if (p->parsed->on_device[s])
            g_string_append_printf(text, "OPEN(p%d) const T s%d = *p%d; ", s, s, s);
}

static void define_element(const Precision *precision, bool in_opencl, GString *text) {
    const bool single = precision->bytes == sizeof(float);
    if (in_opencl && !single)
        g_string_append(text, "#pragma OPENCL EXTENSION cl_khr_fp64 : enable\n");
    g_string_append(text, single ? "typedef float T;\n" : "typedef double T;\n");
    if (single && !in_opencl)
        g_string_append(text, "#define MATH(name) name##f\n");
    else
        g_string_append(text, "#define MATH(name) name\n");
}

/* A vector is WIDE where each of a thread's packs of it is aligned. */
static void define_wide(const ksweep_vector *p, const Precision *precision, long width,
                        GString *text) {
    const int64_t skew = source_skew(p, precision);
    for (int v = 0; v < p->vector_count; v++) {
        const uintptr_t first_pack = (uintptr_t)p->vectors[v].data / precision->bytes - skew;
        const bool is_wide = p->vectors[v].stride == 1 && first_pack % width == 0;
        g_string_append_printf(text, "#define WIDE%d %d\n", v, is_wide);
    }
}

char *source_for_gpu(const ksweep_vector *p, const Precision *precision, Tuning tuning,
                     bool in_opencl) {
    g_autofree char *template = installed_text("vector/gpu.txt", NULL);
    const char *result_type = finds_index(p->parsed->reduction) ? "long" : "T";
    const char *qualifiers = in_opencl ? "" : "static __device__ __forceinline__";
    GString *text = g_string_new(in_opencl ? opencl : cuda);
    define_element(precision, in_opencl, text);
    g_string_append_printf(text,
                           "#define RESULT %s\n#define UNROLL _Pragma(\"unroll\")\n"
                           "#define WIDTH %ld\n#define BLOCK %ld\n#define WORK %ld\n",
                           result_type, tuning.width, tuning.block, tuning.work);
    source_of_value(p, precision, qualifiers, text);
    define_wide(p, precision, tuning.width, text);
    append_parameters(p, text);
    g_string_append(text, "\n#define EACH_VECTOR(DO) ");
    source_for_each(text, p->vector_count, "DO(@) ");
    g_string_append_printf(text, "\n%s",
                           template ? template : "#error the template is not installed");
    return g_string_free(text, false);
}
