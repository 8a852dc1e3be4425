/* Finds what each run loads: the installed shared object of a built-in kernel, and what the builder
 * makes of a user's kernel or of a whole program. */
#pragma once

#include "build/toolchain.h"
#include "build/tools.h"
#include "journal/result.h"
#include "plan/plan.h"

typedef struct {
    const Variant *variant;
    const char *precision, *target;
    const char *subject; /* the other values of a case that it depends on; "" for most */
    const Case *c;       /* any that it serves */
    const char *name;    /* in the journal; the same on every machine */

    Build *own, *reference; /* the second is for a whole program's check. Either may be NULL */
    GPtrArray *generated;   /* builds that a built-in kernel will ask for when it prepares */
    GPtrArray *replaced;    /* earlier choices of those, which the builder may still point to */

    /* What came of it. Texts are interned, and "" where there is none. */
    const char *object, *checker, *folder, *note;
    const char *loaded; /* what the object is to load, where that is a language's loader */
    const char *source; /* digest of the user's files and entry; the same on every machine */
    Digest code;        /* of all else that its results may depend on */
    GError *failure;    /* the result of each of its runs, where it has no object */
    const char *log, *stage;
    SourcePlace place; /* of its first error */
    json_t *provenance;
} KernelBuild;

typedef struct Builds Builds;

typedef struct {
    bool retry;    /* what failed before is built again */
    bool sanitize; /* users' kernels are built for a memory checker */
} BuildOptions;

Builds *builds_new(BuildOptions options);
void builds_free(Builds *builds);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Builds, builds_free)

/* The build of a run, which is complete after the two functions below. */
const KernelBuild *builds_get(Builds *builds, const Case *c, const Variant *variant,
                              const char *target);

/* Completes those that need no tool to run. The others get a code that no result has. A
 * missing compiler fails this. */
bool builds_look_up(Builds *builds, GError **error);

/* Makes the others, on all cores. An error in a kernel fails only its build. Ends early, with no
 * error, at a stop signal. */
bool builds_make(Builds *builds, Progress *progress, GError **error);

/* The same in the background, as the builder does it. */
bool builds_start(Builds *builds, GError **error);
bool builds_advance(Builds *builds, bool waits, GError **error);

bool builds_is_complete(const KernelBuild *build);
bool builds_are_wanted(const Builds *builds); /* whether any is not complete */

const GPtrArray *builds_all(const Builds *builds);

/* The absolute paths of the sources, headers and static libraries that the builds are made from. */
GPtrArray *builds_files(const Builds *builds);

/* Whether the user's files are still those that a build was made from. */
bool builds_sources_hold(const KernelBuild *build);
