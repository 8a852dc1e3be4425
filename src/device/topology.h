/* What hwloc says of the processors that this process may use. */
#pragma once

#include "base/base.h"

#include <hwloc.h>

typedef struct {
    hwloc_topology_t tree;

    /* The first processor of each fast core, then that of each slow one, then the second ones... */
    GPtrArray *processors;

    /* Of a hybrid processor's cores only some are fast, and of any other all. */
    int fast_cores, cores;
} Topology;

Topology *topology_get(void);
