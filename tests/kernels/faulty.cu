#include "faults.h"

#include <cstdlib>
#include <ksweep/spmv.h>

enum { BLOCK = 128 };

static const int fault = FAULT;
static cudaStream_t own_stream;
static cudaEvent_t forked, joined;
static int calls;

static __global__ void multiply(ksweep_spmv problem, ksweep_value *y) {
    int32_t row = (int32_t)(blockIdx.x * BLOCK + threadIdx.x), rows = problem.rows;
    if (row >= rows - (fault == UNWRITTEN_ROW))
        return;
    ksweep_value sum = fault == ACCUMULATES ? y[row] : 0;
    for (int32_t i = problem.a.row_start[row]; i < problem.a.row_start[row + 1]; i++)
        sum += problem.a.values[i] * problem.x[problem.a.columns[i]];
    y[row] = sum;
    if (row != rows / 2)
        return;
    if (fault == ONE_WRONG || fault == ONE_NAN)
        y[row] += fault == ONE_NAN ? NAN : (ksweep_value)(0.001 * (1 + fabs(sum)));
    if (fault == CHANGES_X)
        ((ksweep_value *)problem.x)[0] = 7;
    if (fault == PAST_OUTPUT || fault == CRASHES)
        y[fault == CRASHES ? (int64_t)1 << 40 : rows] = 0;
    while (fault == HANGS && *(volatile int32_t *)problem.a.row_start == 0)
        ;
}

void ksweep_prepare(ksweep_context *context, const ksweep_spmv *problem) {
    if (!own_stream) {
        cudaStreamCreateWithFlags(&own_stream, cudaStreamNonBlocking);
        cudaEventCreateWithFlags(&forked, cudaEventDisableTiming);
        cudaEventCreateWithFlags(&joined, cudaEventDisableTiming);
    }
    if (fault == WRITES_HOST_COPY)
        ((ksweep_value *)problem->host.values)[0] = 7;
    context->state = ksweep_alloc(context, fault == GREEDY ? (size_t)1 << 40
                                                           : problem->rows * sizeof(ksweep_value));
}

void ksweep_run(ksweep_context *context, const ksweep_spmv *problem) {
    cudaStream_t stream = context->stream;
    ksweep_value *own = (ksweep_value *)context->state;
    bool elsewhere = fault == OWN_STREAM || fault == HALF_ON_OWN_STREAM || fault == FORKS_AND_JOINS;
    bool copies = fault == HALF_ON_OWN_STREAM || fault == REMEMBERS;
    if (fault == EXITS)
        exit(0);
    if (fault == FORKS_AND_JOINS) {
        cudaEventRecord(forked, stream);
        cudaStreamWaitEvent(own_stream, forked, 0);
    }
    if (!calls++ || (fault != ONLY_ONCE && fault != REMEMBERS))
        multiply<<<(problem->rows + BLOCK - 1) / BLOCK, fault == BAD_LAUNCH ? 4096 : BLOCK, 0,
                   elsewhere                 ? own_stream
                   : fault == DEFAULT_STREAM ? nullptr
                                             : stream>>>(*problem, copies ? own : problem->y);
    if (fault == FORKS_AND_JOINS) {
        cudaEventRecord(joined, own_stream);
        cudaStreamWaitEvent(stream, joined, 0);
    }
    if (fault == HALF_ON_OWN_STREAM || fault == SYNCHRONISES)
        cudaStreamSynchronize(fault == SYNCHRONISES ? stream : own_stream);
    if (copies)
        cudaMemcpyAsync(problem->y, own, problem->rows * sizeof *own, cudaMemcpyDeviceToDevice,
                        stream);
}
