/* Finds the shared object of each kernel: installed for a built-in one, and for a user's, in the
 * cache or by compiling it. */
#pragma once

#include "plan/plan.h"
#include "run/progress.h"

/* What to compile for where the device is not known: any processor, or any GPU of the toolkit. */
#define ANY_TARGET "any"

typedef struct {
    const Sweep *sweep;
    const Variant *variant;
    const char *precision, *target;

    char *name;      /* in the journal; the same on every machine */
    char *object;    /* NULL where it could not be built */
    char *log;       /* the compiler's message, then */
    Digest source;   /* of a user's kernel with its headers and flags; the same on every machine */
    Digest software; /* of all else that its speed may depend on */
    json_t *provenance;
} Build;

typedef struct Builds Builds;

Builds *builds_new(const Plan *plan);
void builds_free(Builds *builds);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Builds, builds_free)

/* The build of a run, which is complete after builds_make. */
const Build *builds_get(Builds *builds, const Case *c, const Variant *variant, const char *target);

/* Compiles what the cache lacks, on all cores. An error in a kernel fails only its build; a missing
 * compiler fails this. Ends early, with no error, at a stop signal. */
bool builds_make(Builds *builds, Progress *progress, GError **error);

const GPtrArray *builds_all(const Builds *builds);

/* The absolute paths of the sources, headers and static libraries that the builds are made from. */
GPtrArray *builds_files(const Builds *builds);

char *built_in_path(const Workload *workload, const BuiltIn *built_in, const char *precision);
