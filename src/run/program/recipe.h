/* How a whole program is built: its files, and the argument lists that translate and compile them.
 *
 * Each step runs in a scratch folder that has copies of the files, so that no tool writes in the
 * suite and no user's path reaches nvcc, which hands its arguments to a shell. There, `config` is a
 * link to the config's folder. */
#pragma once

#include "base/digest.h"
#include "plan/plan.h"

#define RECIPE_OUTPUT "program"
#define RECIPE_CONFIG "config"

typedef struct {
    json_t *files;                /* as suite_gather makes them */
    GPtrArray *translate, *build; /* the first may be empty; each starts with its tool */
    json_t *named;                /* digests of the files that arguments name, by path */
    Digest translation, whole;    /* of all that one step or both depend on, but for their tools */
    Digest source;                /* of all that the user wrote; the same on every machine */
} Recipe;

/* For a NULL variant, that of the reference. Fails with ERROR_SKIPPED where the kernel has no
 * source for this program. */
Recipe *recipe_new(const Case *c, const Variant *variant, const char *target, GError **error);
void recipe_free(Recipe *recipe);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Recipe, recipe_free)
