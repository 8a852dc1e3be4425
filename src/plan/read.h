/* How the parts of the planner reach each other. */
#pragma once

#include "plan/config.h"
#include "plan/plan.h"
#include "plan/space.h"

/* A sweep's group in the config. */
typedef struct {
    const Config *config;
    const Setting *group;
} Section;

/* A sweep's setting, or else the top level's. */
static inline const Setting *section_get(const Section *section, const char *key) {
    const Setting *own = setting_member(section->group, key);
    return own ? own : setting_member(config_root_setting(&section->config->tree), key);
}

/* sweep.c */
void sweep_add_keys(const Workload *workload, GPtrArray *keys);
bool sweep_read(const Section *section, Sweep *sweep, PlanSite site, GError **error);
bool sweep_uses(const Sweep *sweep, const DeviceKind *kind);
void sweep_free(Sweep *sweep);

/* kernels.c: `kernels` and `baseline`. */
bool kernels_read(const Section *section, Sweep *sweep, GError **error);

/* Whether a baseline's pattern, without any tuning after the name, fits the kernel. */
bool baseline_means(const char *pattern, const Kernel *kernel);
void kernel_free(Kernel *kernel);

Kernel *add_kernel(Sweep *sweep, const char *name, const DeviceKind *device);
bool read_tune(const Setting *tune, Kernel *kernel, GError **error);
const DeviceKind *device_of_source(const Setting *source, const char *name, GError **error);

/* programs.c: a user's way to build whole programs, and more flags for a built-in one. */
bool programs_read_kernel(const Section *section, const Setting *group, const char *name,
                          Sweep *sweep, GError **error);
bool programs_read_flags(const Setting *group, Kernel *kernel, GError **error);

/* rules.c: `zip`, `exclude` and `sample`. */
bool rules_read(const Section *section, const Sweep *sweep, Rules *rules, GError **error);

/* slurm.c. `group` may be NULL. */
bool slurm_read(const Setting *group, Slurm *slurm, GError **error);

/* expand.c */
double sweep_count_runs(const Sweep *sweep, const Rules *rules);
bool sweep_expand(Sweep *sweep, const Rules *rules, Plan *plan, GError **error);
void roster_free(Roster *roster);
