/* A sweep's group in the config. */
#pragma once

#include "plan/config.h"

typedef struct {
    const Config *config;
    const Setting *group;
} Section;

/* A sweep's setting, or else the top level's. */
static inline const Setting *section_get(const Section *section, const char *key) {
    const Setting *own = setting_member(section->group, key);
    return own ? own : setting_member(config_root_setting(&section->config->tree), key);
}
