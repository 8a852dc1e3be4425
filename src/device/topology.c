#include "device/topology.h"

#include "base/resources.h"

/* Cores of one design differ by a few percent in their highest clock. */
static const double SLOW_BELOW = 0.8;

static const char *fact_of_kind(hwloc_topology_t tree, int kind, const char *name) {
    unsigned count = 0;
    struct hwloc_info_s *facts = NULL;
    hwloc_cpukinds_get_info(tree, kind, NULL, NULL, &count, &facts, 0);
    for (unsigned i = 0; i < count; i++)
        if (same(facts[i].name, name))
            return facts[i].value;
    return "";
}

static bool falls_short(hwloc_topology_t tree, int kind, int other, const char *name) {
    double own = g_ascii_strtod(fact_of_kind(tree, kind, name), NULL);
    return own > 0 && own < SLOW_BELOW * g_ascii_strtod(fact_of_kind(tree, other, name), NULL);
}

static bool is_slow(hwloc_topology_t tree, hwloc_obj_t unit) {
    int kind = hwloc_cpukinds_get_by_cpuset(tree, unit->cpuset, 0);
    for (int other = 0; kind >= 0 && other < hwloc_cpukinds_get_nr(tree, 0); other++) {
        bool is_lesser_design = same(fact_of_kind(tree, kind, "CoreType"), "IntelAtom") &&
                                same(fact_of_kind(tree, other, "CoreType"), "IntelCore");
        if (is_lesser_design || falls_short(tree, kind, other, "LinuxCapacity") ||
            falls_short(tree, kind, other, "FrequencyMaxMHz"))
            return true;
    }
    return false;
}

static void add_processors(Topology *topology, unsigned rank_in_core, bool slow) {
    hwloc_obj_t unit = NULL;
    while ((unit = hwloc_get_next_obj_by_type(topology->tree, HWLOC_OBJ_PU, unit))) {
        unsigned rank = unit->parent->type == HWLOC_OBJ_CORE ? unit->sibling_rank : 0;
        if (rank == rank_in_core && is_slow(topology->tree, unit) == slow)
            g_ptr_array_add(topology->processors, unit);
    }
}

static hwloc_topology_t load_tree(void) {
    hwloc_topology_t tree;
    g_setenv("HWLOC_PLUGINS_PATH", "", true); /* plug-ins would start GPU drivers */
    hwloc_topology_init(&tree);
#if HWLOC_API_VERSION >= 0x20500 /* an older one visits other cores for a moment as it looks */
    hwloc_topology_set_flags(tree, HWLOC_TOPOLOGY_FLAG_IS_THISSYSTEM |
                                       HWLOC_TOPOLOGY_FLAG_RESTRICT_TO_CPUBINDING);
#endif
    hwloc_topology_load(tree);
    hwloc_bitmap_t allowed = hwloc_bitmap_alloc();
    hwloc_get_cpubind(tree, allowed, HWLOC_CPUBIND_THREAD);
    hwloc_topology_restrict(tree, allowed, 0);
    hwloc_bitmap_free(allowed);
    return tree;
}

Topology *topology_get(void) {
    static Topology topology;
    if (topology.tree)
        return &topology;
    usable_processors();
    topology.tree = load_tree();
    topology.processors = g_ptr_array_new();
    add_processors(&topology, 0, false);
    topology.fast_cores = (int)topology.processors->len;
    add_processors(&topology, 0, true);
    topology.cores = (int)topology.processors->len;
    unsigned count = hwloc_get_nbobjs_by_type(topology.tree, HWLOC_OBJ_PU);
    for (unsigned rank = 1; topology.processors->len < count; rank++) {
        add_processors(&topology, rank, false);
        add_processors(&topology, rank, true);
    }
    return &topology;
}
