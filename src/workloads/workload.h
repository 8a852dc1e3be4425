/* A workload as the planner knows it: a built-in plug-in, or a user's file that a worker has
 * described. */
#pragma once

#include "base/codec.h"
#include "workloads/planning.h"

#include <ksweep/workload.h>

/* A plug-in's ksweep_workload without its functions, with the defaults filled in. */
typedef struct {
    const char *name, *summary, *throughput, *throughput_label, *saved_extension;
    const char *precisions;   /* between spaces */
    const char *declarations; /* for kernels in C, where it has no header of its own; or "" */
    bool takes_matrices;
    ksweep_parameter *parameters;
    size_t parameter_count;
    ksweep_metric_kind *metrics;
    size_t metric_count;
} Description;

extern const Layout description_layout;

/* Fails with ERROR_WORKLOAD where the plug-in contradicts itself. Clear it with codec_clear. */
bool description_of(const ksweep_workload *plugin, bool built_in, Description *description,
                    GError **error);

/* Whether a name is fit for a new column, and not one that every result has. */
bool is_free_column_name(const char *name);

/* A plural key of a sweep. Each of its values goes into a column of results.csv. */
typedef struct {
    const char *key; /* NULL where the workload lacks this axis */
    const char *column, *help;
    const char *fallback;              /* the value where the config gives none, or NULL */
    const ksweep_parameter *parameter; /* NULL for the core's own */
    ParameterRules rules;
} Axis;

/* Returns the one spelling of a value. */
char *axis_parse(const Axis *axis, const char *text, GError **error);

typedef struct {
    const char *name;
    Description description;
    Planning planning; /* with defaults: its tables and `estimate` are never NULL */
    Axis *axes;
    size_t axis_count;
    const char *size_column; /* that repeats `size` under its parameter's name, or NULL */

    const char *object; /* the plug-in */
    Digest code;        /* of that, with the data files that it has */

    /* Of a user's. */
    const char *source; /* relative to the config's folder; NULL for a built-in one */
    Digest sources;     /* of the user's files that it is built from */
    GPtrArray *files;   /* their paths */
} Workload;

/* Takes the description. `planning` is NULL for a user's workload. */
Workload *workload_new(Description *description, const Planning *planning, const char *object);
void workload_free(Workload *workload);

/* The built-in ones, in the order of their names. */
const GPtrArray *workloads_built_in(void);
const Workload *workload_find(const char *name, GError **error);

/* Loads a plug-in for good. `planning`, if wanted, is NULL for a user's. */
const ksweep_workload *workload_load(const char *object, const Planning **planning, GError **error);

/* Whether the name is that of a file, and not of a built-in workload. */
static inline bool names_workload_file(const char *name) {
    return strchr(name, '.') != NULL;
}

/* The file of a built-in kernel. */
char *workload_kernel_path(const Workload *workload, const BuiltIn *kernel, const char *precision);
