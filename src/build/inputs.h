/* All that one step of a build depended on, and whether that is still so.
 *
 * The user's files count by their content, and the system's by their size and time. A path that was
 * looked for in vain counts too, since a file that appears there would be taken instead. */
#pragma once

#include "base/digest.h"

/* In an argument or a path, this stands for the tree that ksweep is installed in. */
#define KSWEEP_TREE "{ksweep}"

/* Each member maps names to their states. Paths below the config's folder are relative to it. */
typedef struct {
    json_t *read;      /* the user's files whose text was read */
    json_t *looked_at; /* the user's other paths, and ksweep's own headers */
    json_t *system;    /* the tools, and their headers and libraries */
    json_t *variables;
    bool watched; /* false where the tool's writes were not seen, so its reads may not have been */
} Inputs;

void inputs_clear(Inputs *inputs);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Inputs, inputs_clear)

/* Where a step ran. All paths are absolute, and free of links. */
typedef struct {
    const char *folder;    /* the config's */
    const char *scratch;   /* where it makes its outputs */
    const char *link;      /* a name in `scratch` that leads to `folder` */
    const char *temporary; /* its TMPDIR, which also holds the log */
} StepPlaces;

/* The environment in which a tool is watched. */
char **inputs_watch(const StepPlaces *places, GError **error);

/* Reads the log of a tool that has ended. `declared` lists files that count as read in any case.
 * Returns false if a file of the user's changed meanwhile, so that nobody knows what the tool saw.
 */
bool inputs_collect(const StepPlaces *places, const GPtrArray *declared, Inputs *inputs);

/* Whether every path of `states` is as it was. `known` remembers the states that were found. */
bool inputs_paths_hold(const json_t *states, const char *folder, GHashTable *known);
bool inputs_variables_hold(const json_t *variables);

/* The absolute path that a name in an Inputs stands for. */
char *inputs_path(const char *name, const char *folder);
