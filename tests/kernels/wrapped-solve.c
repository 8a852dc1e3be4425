/* A triangular solve around the built-in one that is in the file INNER, on either device.
 *
 * With no MISTAKE, each call first solves for a b of infinities and NaNs, among them the NaN that
 * marks a value as absent. That must return, and leave nothing behind. The mistakes are for a CPU.
 */
#include <dlfcn.h>
#include <ksweep/sptrsv.h>
#include <math.h>
#include <string.h>

enum { NONE, SINGLE_PRECISION, LOST_TERM, UNWRITTEN_ROW };
#ifndef MISTAKE
#define MISTAKE NONE
#endif
#ifndef INNER
#define INNER ""
#endif

typedef void Function(ksweep_context *context, const ksweep_sptrsv *problem);

static Function *inner_run;
static const ksweep_value *spoilt_b;

static void *inner(const char *name) {
    return dlsym(dlopen(INNER, RTLD_NOW), name);
}

void ksweep_prepare(ksweep_context *context, const ksweep_sptrsv *problem) {
    const size_t count = problem->rows * sizeof(ksweep_value) / sizeof(ksweep_real);
    ksweep_real *parts = (ksweep_real *)ksweep_scratch(context, count * sizeof *parts);
    memset(parts, 0xff, count * sizeof *parts);
    for (size_t i = 2; i < count; i += 3)
        parts[i] = i % 2 ? INFINITY : -INFINITY;
    spoilt_b = (const ksweep_value *)ksweep_upload(context, parts, count * sizeof *parts);
    Function *prepare;
    *(void **)&inner_run = inner("ksweep_run");
    *(void **)&prepare = inner("ksweep_prepare");
    context->kernel = "auto";
    if (prepare)
        prepare(context, problem);
}

static void spoil_last_row(const ksweep_sptrsv *problem) {
    const ksweep_csr l = problem->l;
    const int32_t first = l.row_start[problem->rows - 1];
    const ksweep_value first_term = l.values[first] * problem->x[l.columns[first]];
    ksweep_value *last = &problem->x[problem->rows - 1];
    const ksweep_value mistaken[] = {*last, (float)*(ksweep_real *)last,
                                     *last + first_term / l.values[problem->nnz - 1], NAN};
    *last = mistaken[MISTAKE];
}

void ksweep_run(ksweep_context *context, const ksweep_sptrsv *problem) {
    ksweep_sptrsv spoilt = *problem;
    spoilt.b = spoilt_b;
    inner_run(context, &spoilt);
    inner_run(context, problem);
    if (MISTAKE)
        spoil_last_row(problem);
}

void ksweep_release(ksweep_context *context) {
    void (*release)(ksweep_context *);
    *(void **)&release = inner("ksweep_release");
    if (release)
        release(context);
}
