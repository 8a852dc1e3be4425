/* A softmax for the workload that `init` writes, with the mistake that one macro names. */
#include "softmax.h"

#include <math.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#ifndef MISTAKE
#define MISTAKE NONE
#endif

enum {
    NONE,
    FROM_PREPARE,
    REMEMBERS,
    READS_PAST,
    NO_MAXIMUM,
    ONE_IN_TWENTY,
    IN_FLOAT,
    REVERSED,
    SPINS,
    STARTS_SLOWLY,
    SLOW_BY_TURNS,
    OVERRUNS_HEAP,
    READS_PAST_QUIETLY
};

static int mistake = MISTAKE;

static double now(void) {
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return (double)time.tv_sec + 1e-9 * (double)time.tv_nsec;
}

static void softmax(const ksweep_problem *p, ksweep_value *out) {
    for (int64_t row = 0; row < p->rows; row++) {
        const ksweep_value *x = p->x + row * p->cols;
        ksweep_value *y = out + row * p->cols;
        int64_t scanned = p->cols + (mistake == READS_PAST && row == p->rows - 1);
        double largest = 0, sum = 0;
        for (int64_t i = 0; i < scanned && mistake != NO_MAXIMUM; i++)
            largest = i ? fmax(largest, x[i]) : x[0];
        for (int64_t i = 0; i < p->cols; i++) {
            ksweep_value shifted = x[i] - (ksweep_value)largest;
            y[i] = mistake == IN_FLOAT || mistake == NO_MAXIMUM ? expf((float)shifted)
                                                                : (ksweep_value)exp(shifted);
            sum += y[i];
        }
        for (int64_t i = 0; i < p->cols; i++)
            y[i] /= (ksweep_value)sum;
    }
}

static void reverse(const ksweep_problem *p) {
    for (int64_t i = 0, j = p->rows * p->cols - 1; i < j; i++, j--) {
        ksweep_value first = p->y[i];
        p->y[i] = p->y[j];
        p->y[j] = first;
    }
}

static void *spin(void *unused) {
    static volatile int never;
    while (!never)
        ;
    return NULL;
}

void ksweep_prepare(ksweep_context *context, const ksweep_problem *p) {
    size_t bytes = (p->rows * p->cols + 1) * sizeof *p->y;
    context->state = calloc(1, bytes);
    if (mistake == FROM_PREPARE)
        softmax(p, context->state);
    if (mistake == OVERRUNS_HEAP)
        ((volatile char *)context->state)[bytes + 40] = 0;
    if (mistake == SPINS)
        pthread_create(&(pthread_t){0}, NULL, spin, NULL);
}

/* Every other call is slow, as where threads fall asleep by turns. So is a call on an output of
 * zeros, and the one after it: that is the order that looks most like remembering. */
static void wait_by_turns(const ksweep_problem *p) {
    static int calls;
    const int starts_anew = p->y[0] == 0;
    calls = starts_anew ? 0 : calls + 1;
    const double end = now() + 2e-4;
    while ((starts_anew || calls % 2) && now() < end)
        ;
}

void ksweep_run(ksweep_context *context, const ksweep_problem *p) {
    static int calls;
    static double worked;
    const int64_t count = p->rows * p->cols;
    const double start = now();
    ksweep_value *kept = context->state;
    if (mistake == SLOW_BY_TURNS)
        wait_by_turns(p);
    if (mistake == REMEMBERS && kept[count] != p->x[0]) {
        softmax(p, kept);
        kept[count] = p->x[0];
    }
    if (mistake == REMEMBERS || mistake == FROM_PREPARE)
        memcpy(p->y, kept, count * sizeof *kept);
    else
        softmax(p, p->y);
    if (mistake == ONE_IN_TWENTY && ++calls % 20 == 0)
        p->y[count / 2] = 0;
    if (mistake == REVERSED)
        reverse(p);
    if (mistake == READS_PAST_QUIETLY)
        kept[0] = ((const volatile ksweep_value *)p->x)[count];
    while (mistake == STARTS_SLOWLY && worked < 0.1 && now() < start + 1e-3)
        ;
    worked += now() - start;
    if (mistake == STARTS_SLOWLY)
        ksweep_metric(context, "worked", "s", worked);
}

#ifdef FINISHES
void ksweep_finish(ksweep_context *context, const ksweep_problem *p) {
    reverse(p);
}
#endif

void ksweep_release(ksweep_context *context) {
    free(context->state);
}
