/* The shared libraries that kernels are linked with. */
#pragma once

#include "run/builds.h"

typedef struct {
    json_t *by_kernel; /* the digests of each one's, by their files' names */
    json_t *paths;     /* of all, by the names that they are asked for by */
} Linked;

/* Adds them to the build's code and its provenance. Fails where two have one name. */
bool linked_add(Linked *linked, KernelBuild *build, GError **error);
