/* What the built-in kernels that call libksweep share. A GPU's file defines ON_GPU first. The
 * kernel's state is its plan. */
#pragma once

#include <ksweep/kernel.h>
#include <ksweep/ops.h>
#include <stdbool.h>

#if defined(KSWEEP_F32)
#define DATATYPE KSWEEP_TYPE_F32
#elif defined(KSWEEP_F64)
#define DATATYPE KSWEEP_TYPE_F64
#elif defined(KSWEEP_C32)
#define DATATYPE KSWEEP_TYPE_C32
#elif defined(KSWEEP_C64)
#define DATATYPE KSWEEP_TYPE_C64
#elif defined(KSWEEP_F16)
#define DATATYPE KSWEEP_TYPE_F16
#elif defined(KSWEEP_BF16)
#define DATATYPE KSWEEP_TYPE_BF16
#endif

enum { MOST_SETTINGS = 8 };

/* One call that makes a plan. */
typedef struct {
    ksweep_options options;
    ksweep_setting settings[MOST_SETTINGS + 1];
    int setting_count;
    ksweep_plan *plan;
    ksweep_error error;
} Planner;

static inline void planner_set(Planner *planner, const char *name, int64_t value) {
    planner->settings[planner->setting_count++] = (ksweep_setting){name, value};
}

/* Passes on what `tune` gives to any of the names, which end at NULL. */
static inline void planner_start(Planner *planner, ksweep_context *context,
                                 const char *const *names) {
    const long unset = INT64_MIN;
    *planner = (Planner){{.threads = context->threads,
                          .stream = context->stream,
                          .kernel = context->kernel,
                          .tuning = planner->settings}};
#ifdef ON_GPU
    planner->options.device = ksweep_cuda();
#endif
    for (; *names; names++) {
        const long value = ksweep_tuning(context, *names, unset);
        if (value != unset)
            planner_set(planner, *names, value);
    }
}

#define NAMES(...) ((const char *const[]){__VA_ARGS__, NULL})

/* Keeps the plan, or ends the run for want of one. */
static inline void planner_finish(const Planner *planner, ksweep_context *context) {
    const ksweep_error *error = &planner->error;
    if (planner->plan) {
        context->state = planner->plan;
        context->memory_bytes = ksweep_plan_bytes(planner->plan);
        ksweep_note(context, "%s", ksweep_plan_summary(planner->plan));
        return;
    }
    /* Where ksweep itself finds too little, it tries again once other kernels have freed theirs. */
    if (error->status == KSWEEP_OUT_OF_MEMORY)
        ksweep_alloc(context, error->wanted_bytes);
    if (error->status == KSWEEP_OUT_OF_MEMORY || error->status == KSWEEP_UNSUPPORTED)
        ksweep_skip(context, "%s", error->message);
    ksweep_fail(context, "%s", error->message);
}

/* Calls a function that runs the plan, with these operands. */
#define RUN_PLAN(context, function, ...)                                       \
    do {                                                                       \
        ksweep_error error;                                                    \
        if (function((context)->state, __VA_ARGS__, &error) != KSWEEP_SUCCESS) \
            ksweep_fail(context, "%s", error.message);                         \
    } while (0)

KSWEEP_ENTRY void ksweep_release(ksweep_context *context);
void ksweep_release(ksweep_context *context) {
    ksweep_plan_destroy(context->state);
}
