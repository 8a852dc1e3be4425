/* The OpenCL dialect. */
#include "workloads/vector/launch.h"
#include "workloads/vector/opencl/shared.h"

typedef struct {
    cl_kernel kernels[2];
    size_t sizes[2], block;
} Launch;

#include "workloads/vector/generated.h"

static GBytes *compile(const char *source, char **log) {
    cl_program program = opencl()->build(source, log);
    size_t length = 0;
    if (!program)
        return NULL;
    clGetProgramInfo(program, CL_PROGRAM_BINARY_SIZES, sizeof length, &length, NULL);
    unsigned char *contents = g_malloc0(length);
    clGetProgramInfo(program, CL_PROGRAM_BINARIES, sizeof contents, (void *)&contents, NULL);
    clReleaseProgram(program);
    return g_bytes_new_take(contents, length);
}

static void *load(GBytes *code) {
    size_t length;
    const unsigned char *contents = g_bytes_get_data(code, &length);
    cl_program program = clCreateProgramWithBinary(opencl()->context, 1, &opencl()->device, &length,
                                                   &contents, NULL, NULL);
    if (!program || clBuildProgram(program, 1, &opencl()->device, "", NULL, NULL) != CL_SUCCESS)
        return NULL;
    return program;
}

static Tuning usual_tuning(const ksweep_vector *p) {
    Tuning tuning = usual_gpu_tuning(p);
    while (tuning.block > (long)opencl()->largest_group)
        tuning.block /= 2;
    return tuning;
}

static void set_arguments(ksweep_context *context, cl_kernel kernel, const Grid *grid) {
    cl_uint number = 0;
    for (const Argument *argument = grid->arguments; argument < grid->arguments + grid->count;
         argument++) {
        if (argument->kind != ARGUMENT_POINTER) {
            const size_t bytes =
                argument->kind == ARGUMENT_VALUE ? sizeof argument->value : sizeof argument->number;
            opencl_check(context, clSetKernelArg(kernel, number++, bytes, &argument->number));
            continue;
        }
        OpenclPlace place = opencl()->locate(argument->pointer);
        opencl_check(context,
                     clSetKernelArg(kernel, number++, sizeof(cl_mem), (void *)&place.buffer));
        opencl_check(context, clSetKernelArg(kernel, number++, sizeof(cl_long),
                                             &(cl_long){(cl_long)place.offset}));
    }
}

static void launch_prepare(ksweep_context *context, const ksweep_vector *p, Tuning tuning,
                           Launch *launch) {
    Grid grids[2] = {0};
    opencl_require_precision(context);
    if (tuning.block > (long)opencl()->largest_group)
        ksweep_skip(context, "this device has groups of %zu at most", opencl()->largest_group);
    plan_grids(context, p, PRECISION, tuning, opencl()->units, grids);
    cl_program program = compiled(context, source_for_gpu(p, PRECISION, tuning, true),
                                  opencl()->identity, (Compiler){compile, load});
    launch->block = tuning.block;
    for (int i = 0; i < 2 && grids[i].blocks; i++) {
        cl_int status;
        launch->kernels[i] = clCreateKernel(program, i ? "finish" : "pass", &status);
        opencl_check(context, status);
        launch->sizes[i] = grids[i].blocks * tuning.block;
        set_arguments(context, launch->kernels[i], &grids[i]);
    }
}

static void launch_run(ksweep_context *context, Launch *launch) {
    for (int i = 0; i < 2 && launch->kernels[i]; i++)
        opencl_check(context,
                     clEnqueueNDRangeKernel(opencl()->queue, launch->kernels[i], 1, NULL,
                                            &launch->sizes[i], &launch->block, 0, NULL, NULL));
}

void ksweep_release(ksweep_context *context) {
    const Plan *plan = context->state;
    for (const Launch *launch = plan->launches; launch < plan->launches + plan->count; launch++)
        for (int i = 0; i < 2 && launch->kernels[i]; i++)
            clReleaseKernel(launch->kernels[i]);
}
