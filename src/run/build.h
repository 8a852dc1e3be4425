/* Finds the shared object of each kernel: installed for a built-in one, and for a user's, in the
 * cache or by compiling it. For a whole program, it is the executable. */
#pragma once

#include "plan/plan.h"
#include "run/progress.h"

/* What to compile for where the device is not known: any processor, or any GPU of the toolkit. */
#define ANY_TARGET "any"

typedef struct {
    const Sweep *sweep;
    const Variant *variant;
    const char *precision, *target;
    const char *subject; /* what else a whole program's build depends on; "" for a kernel */
    const Case *c;       /* any that it serves */

    char *name;      /* in the journal; the same on every machine */
    char *object;    /* NULL where it could not be built */
    char *log;       /* the compiler's message, then */
    Digest source;   /* of a user's kernel with its headers and flags; the same on every machine */
    Digest software; /* of all else that its speed may depend on */
    json_t *provenance;
    json_t *job; /* of a whole program: what else its worker needs, or "failure", its result */
} Build;

/* Whether it is made from the user's files, which then have revisions in the journal. */
static inline bool build_has_source(const Build *build) {
    return build->job ? build->object || json_object_get(build->job, "failure")
                      : build->variant->kernel->source && (build->object || build->log);
}

typedef struct Builds Builds;

/* With `retry`, programs that failed to build before are built again. */
Builds *builds_new(const Plan *plan, bool retry);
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
