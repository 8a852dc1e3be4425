/* Runs a user's OpenCL kernel, whose preprocessed text is the file `context->library`. To a worker
 * it is a kernel like any other, and it serves every workload, since it passes arguments by name.
 */
#include "base/files.h"
#include "build/tools.h"
#include "device/opencl/opencl.h"

#include <ksweep/kernel.h>

enum { DIMENSIONS = 3, MOST_ARGUMENTS = 64 };

typedef struct {
    cl_kernel kernel;
    cl_uint dimensions;
    size_t global[DIMENSIONS], local[DIMENSIONS]; /* a local size of 0 is the driver's choice */
    cl_mem parts[2 * MOST_ARGUMENTS];
    size_t part_count;
} Launch;

KSWEEP_KERNEL_FUNCTIONS(void);

static const Opencl *opencl;

/* For text that ksweep_fail is to be given, since that does not return. */
static const char *lasting(char *text) {
    const char *kept = intern(text);
    g_free(text);
    return kept;
}

static void check(ksweep_context *context, cl_int status, const char *call) {
    if (status != CL_SUCCESS)
        ksweep_fail(context, "%s gave OpenCL error %d", call, status);
}

static const char *value_type(ksweep_context *context) {
    static const char *const types[][2] = {{"f32", "float"},   {"f64", "double"}, {"c32", "float2"},
                                           {"c64", "double2"}, {"f16", "half"},   {"u32", "uint"},
                                           {"u64", "ulong"},   {"i32", "int"},    {"i64", "long"},
                                           {"tf32", "float"}};
    for (size_t i = 0; i < G_N_ELEMENTS(types); i++) {
        if (!same(types[i][0], context->precision))
            continue;
        if (strstr(types[i][1], "double") && !opencl->has_f64)
            ksweep_skip(context, "this device has no f64");
        return types[i][1];
    }
    ksweep_skip(context, "OpenCL has no type for %s", context->precision);
}

/* Each text is compiled once in a worker, however often it is prepared. */
static cl_program program_of(ksweep_context *context) {
    static GHashTable *programs;
    if (!programs)
        programs = g_hash_table_new(NULL, NULL);
    const char *path = intern(context->library), *type = value_type(context);
    cl_program program = g_hash_table_lookup(programs, path);
    char *text = NULL, *log = NULL;
    if (program)
        return program;
    if (!g_file_get_contents(path, &text, NULL, NULL))
        ksweep_fail(context, "cannot read %s", path);
    char *source = g_strdup_printf("#define ksweep_value %s\n%s", type, text);
    program = opencl->build(source, &log);
    g_free(source);
    g_free(text);
    if (!program)
        ksweep_fail(context, "it does not compile: %s", lasting(tool_first_error(lasting(log))));
    g_hash_table_insert(programs, (char *)path, program);
    return program;
}

static const ksweep_argument *find_argument(ksweep_context *context, const void *problem,
                                            const char *name) {
    GString *known = g_string_new(NULL);
    for (const ksweep_argument *argument = ksweep_arguments(context, problem); argument->name;
         argument++) {
        if (same(argument->name, name)) {
            g_string_free(known, true);
            return argument;
        }
        g_string_append_printf(known, "%s%s", known->len ? ", " : "", argument->name);
    }
    ksweep_fail(context, "its argument %s is none of the problem's: %s", name,
                lasting(g_string_free(known, false)));
}

/* From an address to the end of its buffer. */
static cl_mem part_at(ksweep_context *context, const void *address) {
    Launch *launch = context->state;
    OpenclPlace place = opencl->locate(address);
    size_t bytes = 0;
    cl_int status;
    clGetMemObjectInfo(place.buffer, CL_MEM_SIZE, sizeof bytes, &bytes, NULL);
    cl_mem part =
        clCreateSubBuffer(place.buffer, CL_MEM_READ_WRITE, CL_BUFFER_CREATE_TYPE_REGION,
                          &(cl_buffer_region){place.offset, bytes - place.offset}, &status);
    if (status == CL_MISALIGNED_SUB_BUFFER_OFFSET)
        ksweep_skip(context, "this device cannot start a buffer at that offset");
    check(context, status, "clCreateSubBuffer");
    launch->parts[launch->part_count++] = part;
    return part;
}

static cl_int set_scalar(ksweep_context *context, cl_kernel kernel, cl_uint index, const char *type,
                         const ksweep_argument *scalar) {
    bool is_whole = scalar->type == KSWEEP_INT64;
    if (same(type, "float"))
        return clSetKernelArg(kernel, index, sizeof(cl_float),
                              &(cl_float){(cl_float)scalar->number});
    if (same(type, "double"))
        return clSetKernelArg(kernel, index, sizeof(cl_double), &scalar->number);
    if (is_whole && (same(type, "long") || same(type, "ulong")))
        return clSetKernelArg(kernel, index, sizeof(cl_long), &scalar->integer);
    if (!is_whole || !(same(type, "int") || same(type, "uint")))
        ksweep_fail(context, "its argument %s must be a %s", scalar->name,
                    is_whole ? "long or an int" : "double or a float");
    if (scalar->integer != (cl_int)scalar->integer)
        ksweep_skip(context, "%s is too large for its int", scalar->name);
    return clSetKernelArg(kernel, index, sizeof(cl_int), &(cl_int){(cl_int)scalar->integer});
}

/* `sizes` is what an argument of that name gets, or NULL. */
static void set_arguments(ksweep_context *context, const void *problem, cl_kernel kernel,
                          const void *sizes) {
    cl_uint count = 0;
    clGetKernelInfo(kernel, CL_KERNEL_NUM_ARGS, sizeof count, &count, NULL);
    if (count > MOST_ARGUMENTS)
        ksweep_fail(context, "a kernel may have at most %d arguments", MOST_ARGUMENTS);
    for (cl_uint i = 0; i < count; i++) {
        char name[256], type[256];
        check(context, clGetKernelArgInfo(kernel, i, CL_KERNEL_ARG_NAME, sizeof name, name, NULL),
              "clGetKernelArgInfo");
        check(context,
              clGetKernelArgInfo(kernel, i, CL_KERNEL_ARG_TYPE_NAME, sizeof type, type, NULL),
              "clGetKernelArgInfo");
        const ksweep_argument of_sizes = {name, KSWEEP_OUTPUT, .data = (void *)sizes};
        const ksweep_argument *argument =
            sizes && same(name, "work_size") ? &of_sizes : find_argument(context, problem, name);
        bool is_array = argument->role != KSWEEP_SCALAR;
        if (is_array != (strchr(type, '*') != NULL))
            ksweep_fail(context, "its argument %s must %sbe a pointer", name,
                        is_array ? "" : "not ");
        cl_int status;
        if (is_array) {
            cl_mem part = part_at(context, argument->data);
            status = clSetKernelArg(kernel, i, sizeof(cl_mem), (void *)&part);
        } else {
            status = set_scalar(context, kernel, i, type, argument);
        }
        check(context, status, "clSetKernelArg");
    }
}

static void ask_for_sizes(ksweep_context *context, const void *problem, cl_kernel kernel) {
    Launch *launch = context->state;
    cl_long sizes[DIMENSIONS];
    const void *on_device = ksweep_alloc(context, sizeof sizes);
    set_arguments(context, problem, kernel, on_device);
    check(context,
          clEnqueueNDRangeKernel(opencl->queue, kernel, 1, NULL, &(size_t){1}, NULL, 0, NULL, NULL),
          "ksweep_size");
    OpenclPlace place = opencl->locate(on_device);
    check(context,
          clEnqueueReadBuffer(opencl->queue, place.buffer, true, place.offset, sizeof sizes, sizes,
                              0, NULL, NULL),
          "ksweep_size");
    clReleaseKernel(kernel);
    for (; launch->dimensions < DIMENSIONS && sizes[launch->dimensions] > 0; launch->dimensions++)
        launch->global[launch->dimensions] = (size_t)sizes[launch->dimensions];
    if (!launch->dimensions)
        ksweep_fail(context, "its ksweep_size must set work_size[0]");
}

static size_t elements_of_first_output(ksweep_context *context, const void *problem) {
    const ksweep_argument *output = ksweep_arguments(context, problem);
    while (output->role != KSWEEP_OUTPUT && output->role != KSWEEP_UPDATED)
        output++;
    size_t elements = 1;
    for (int d = 0; d < output->dimensions; d++)
        elements *= (size_t)output->shape[d];
    return MAX(elements, 1);
}

void ksweep_prepare(ksweep_context *context, const void *problem) {
    opencl = module_symbol("opencl", "opencl_shared", NULL);
    cl_program program = program_of(context);
    Launch *launch = ksweep_state(context, sizeof *launch);
    if (!(launch->kernel = clCreateKernel(program, "ksweep_run", NULL)))
        ksweep_fail(context, "it has no __kernel called ksweep_run");
    set_arguments(context, problem, launch->kernel, NULL);
    cl_kernel sizing = clCreateKernel(program, "ksweep_size", NULL);
    if (sizing)
        ask_for_sizes(context, problem, sizing);
    else
        launch->global[launch->dimensions++] = elements_of_first_output(context, problem);
    clGetKernelWorkGroupInfo(launch->kernel, opencl->device, CL_KERNEL_COMPILE_WORK_GROUP_SIZE,
                             sizeof launch->local, launch->local, NULL);
    if (launch->local[0] * launch->local[1] * launch->local[2] > opencl->largest_group)
        ksweep_skip(context, "this device has groups of %zu at most", opencl->largest_group);
    for (cl_uint d = 0; d < launch->dimensions && launch->local[0]; d++)
        launch->global[d] +=
            (launch->local[d] - launch->global[d] % launch->local[d]) % launch->local[d];
}

void ksweep_run(ksweep_context *context, const void *problem) {
    const Launch *launch = context->state;
    check(context,
          clEnqueueNDRangeKernel(opencl->queue, launch->kernel, launch->dimensions, NULL,
                                 launch->global, launch->local[0] ? launch->local : NULL, 0, NULL,
                                 NULL),
          "clEnqueueNDRangeKernel");
}

void ksweep_release(ksweep_context *context) {
    const Launch *launch = context->state;
    clReleaseKernel(launch->kernel);
    for (size_t i = 0; i < launch->part_count; i++)
        clReleaseMemObject(launch->parts[i]);
}
