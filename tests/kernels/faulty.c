#include "faults.h"

#include <assert.h>
#include <ksweep/spmv.h>
#include <math.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>
#ifdef __x86_64__
#include <xmmintrin.h>
#endif

enum { LATE = 20 };

static volatile int fault = FAULT;
static int calls;

void ksweep_prepare(ksweep_context *context, const ksweep_spmv *problem) {
    if (fault == CRASHES_IN_PREPARE)
        raise(SIGSEGV);
    if (fault == SKIPS)
        ksweep_skip(context, "it does not like %d rows", problem->rows);
    context->state = ksweep_alloc(context, fault == GREEDY ? (size_t)1 << 50
                                                           : problem->rows * sizeof(ksweep_value));
}

static void multiply(const ksweep_spmv *problem, ksweep_value *y) {
    const ksweep_csr a = problem->a;
    for (int32_t row = 0; row < problem->rows - (fault == UNWRITTEN_ROW); row++) {
        ksweep_value sum = fault == ACCUMULATES ? y[row] : 0;
        for (int32_t i = a.row_start[row] + (fault == DROPS_A_TERM && !row);
             i < a.row_start[row + 1]; i++)
            sum += a.values[i] * problem->x[a.columns[i]];
        y[row] = fault == LOW_PRECISION ? (float)sum : sum;
    }
}

static void die(void) {
    if (fault == CRASHES || (fault == CRASHES_LATE && calls > LATE))
        raise(SIGSEGV);
    if (fault == KILLED)
        raise(SIGKILL);
    if (fault == EXITS)
        exit(0);
    assert(fault != ASSERTS || !calls);
    while (fault == HANGS)
        pause();
}

void ksweep_run(ksweep_context *context, const ksweep_spmv *problem) {
    ksweep_value *y = problem->y, *own = context->state;
    int32_t middle = problem->rows / 2;
    calls++;
    die();
    if (fault == REMEMBERS) {
        if (calls == 1)
            multiply(problem, own);
        memcpy(y, own, problem->rows * sizeof *y);
    } else if (!(fault == ONLY_ONCE && calls > 1) && !(fault == TIRES && calls > LATE))
        multiply(problem, y);
    if (fault == ONE_WRONG || fault == ONE_NAN)
        y[middle] += fault == ONE_NAN ? NAN : (ksweep_value)(0.001 * (1 + fabs(y[middle])));
    if (fault == CHANGES_PROBLEM)
        ((ksweep_spmv *)problem)->rows--;
    if (fault == CHANGES_X)
        ((ksweep_value *)problem->x)[0] = 7;
    if (fault == CHANGES_A_LATE && calls > LATE)
        ((ksweep_value *)problem->a.values)[0] = 7;
    if (fault == PAST_OUTPUT || fault == PAST_OWN)
        (fault == PAST_OWN ? own : y)[problem->rows] = 0;
#ifdef __x86_64__
    if (fault == FLUSHES_TO_ZERO)
        _mm_setcsr(_mm_getcsr() | 0x8040);
#endif
}
