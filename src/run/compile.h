/* Compiling users' kernels, and the cache of the results.
 *
 * A recipe is the digest of all that is known before compiling: the source, flags, macros and
 * target. Under its name the cache has a manifest, which lists the headers that the compiler read.
 * The object is named by the recipe and those headers' content. So finding an object needs no
 * compiler. */
#pragma once

#include "base/process.h"
#include "run/build.h"

typedef struct {
    const char *folder;   /* of the config */
    GHashTable *digests;  /* of files, by path; each is read once */
    GHashTable *versions; /* of compilers, by path */
} Compilers;

void compilers_init(Compilers *compilers, const char *folder);
void compilers_clear(Compilers *compilers);

/* Completes a build from the cache, or else sets *command to what compiles it. */
bool compile_start(Compilers *compilers, Build *build, Command **command, GError **error);

/* Completes the build of a command that has ended. */
void compile_finish(Compilers *compilers, const Command *command);

/* Removes the command's scratch files, and frees it. */
void compile_clean(Command *command);
