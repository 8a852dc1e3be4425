/* The one way in which ksweep builds anything: kernels, workloads and whole programs.
 *
 * A build is a list of steps, each one command. The first starts with the build's own files in a
 * scratch folder, and each later one with what the step before it left there. Every step is watched
 * and cached by itself, so builds that start alike share those steps. */
#pragma once

#include "base/progress.h"
#include "build/cache.h"

/* In an argument, these stand for the scratch folder, and for the folder above the tool's `bin`. */
#define BUILD_SCRATCH "{scratch}"
#define BUILD_TOOL_PREFIX "{prefix}"

/* The name of a link in the scratch folder, which leads to the config's folder. */
#define BUILD_CONFIG_LINK "config"

/* A kernel's `timeout` is for its calls, and may be far too short for its compiler. */
enum { LEAST_BUILD_TIMEOUT = 600 };

typedef struct {
    const char *stage;    /* "compile" or "translate" */
    GPtrArray *arguments; /* interned; the first is the tool */
    bool has_version;     /* the tool knows --version, as a user's script may not */
    const char *refusal;  /* optional: it has failed if it prints this, whatever its exit status */
} BuildStep;

typedef struct {
    /* What to do. */
    const char *folder;    /* the config's */
    bool works_in_scratch; /* its steps run there; otherwise in `folder` */
    GTree *files;          /* their texts by name, for the scratch folder */
    GPtrArray
        *declared; /* the user's files that count as read, whether or not they are seen to be */
    GPtrArray *steps;
    const char *output; /* the file in the scratch folder that the last step makes */
    const char *target; /* what `native` in an argument means here */
    double timeout;     /* of each step */
    const char *flags;  /* for the provenance: those of its arguments that say something */

    /* What came of it. */
    BuildStatus status;
    bool is_started;     /* the builder has set out to run its steps, so it must not be freed */
    bool transient;      /* it failed for a cause that need not come again, such as a full disk */
    const char *stage;   /* of the step that failed, or "link"; for BUILD_NO_TOOL, the tool */
    GPtrArray *outcomes; /* of the steps that have ended */
} Build;

Build *build_new(const char *folder, const char *output, const char *target, double timeout);
void build_free(Build *build);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Build, build_free)

void build_add_file(Build *build, const char *name, const char *text);
BuildStep *build_add_step(Build *build, const char *stage);

/* These intern what they add. The second splits at spaces, so it is not for a user's text. */
void arguments_add(GPtrArray *arguments, const char *word);
void arguments_add_words(GPtrArray *arguments, const char *words);

/* Whether any matches a regular expression. `arguments` may be NULL. */
bool arguments_match(const GPtrArray *arguments, const char *pattern);

/* Builds in one pass share what they have found out about the user's files. */
typedef struct Builder Builder;

/* With `retry`, steps that failed before are run again. */
Builder *builder_new(bool retry);
void builder_free(Builder *builder);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Builder, builder_free)

/* Takes a build as far as the cache goes. If it is then still pending, it has its tools. */
void builder_look_up(Builder *builder, Build *build);

/* Runs the steps that the cache lacks, on all cores. A tool's error fails only its own build. Ends
 * early, with no error, at a stop signal. `progress` may be NULL. */
bool builder_run(Builder *builder, const GPtrArray *builds, Progress *progress, GError **error);

/* The same in the background. The first queues their steps, which start and end only during the
 * second. If that `waits`, it returns as soon as a tool has news. */
void builder_add(Builder *builder, const GPtrArray *builds);
bool builder_advance(Builder *builder, bool waits, GError **error);

/* These are for a build that has ended. */

/* Of its last step, or of the one that failed. NULL if it has none. */
const Outcome *build_outcome(const Build *build);

/* The path of its output. NULL unless it is ok. */
char *build_output(const Build *build);

/* Of the content of the user's files that it read. It is the same on every machine. */
Digest build_sources(const Build *build);

/* Of the code that it made, or of why it made none. */
Digest build_code(const Build *build);

/* Adds the absolute paths of the user's files that it read. */
void build_add_read_files(const Build *build, GPtrArray *paths);

/* For the provenance. */
char *build_versions(const Build *build);
