/* A parsed config file. Every value in it is a text, a list or a group, and knows its place. */
#pragma once

#include "base/text.h"
#include "plan/mend.h"
#include "workloads/workload.h"

#include <libconfig.h>

typedef config_setting_t Setting;

typedef struct {
    config_t tree;
    Mended mended;
    char *folder;        /* absolute */
    double range_values; /* that its ranges have given so far */
} Config;

Config *config_load(const char *path, GError **error);
void config_free(Config *config);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Config, config_free)

Place setting_place(const Setting *setting);

/* These fail with ERROR_USAGE, after the setting's file and line: with a new message, or with the
 * one that is already in *error. */
#define setting_fail(setting, error, ...) \
    ((void)fail(error, __VA_ARGS__), setting_blame(setting, error))
#define setting_blame(setting, error) (setting_prefix(setting, error), false)
void setting_prefix(const Setting *setting, GError **error);

/* Tells the user that a setting has no effect, and why. */
void setting_idle(const Setting *setting, const char *because);

/* One value stands for a list of one, and an absent setting for an empty list. */
size_t setting_count(const Setting *setting);
const Setting *setting_item(const Setting *setting, size_t index);

/* NULL where `group` is NULL or has no such member. */
const Setting *setting_member(const Setting *group, const char *key);

/* Requires a group whose keys are all among `keys`. */
bool setting_check_keys(const Setting *group, const GPtrArray *keys, GError **error);
bool setting_check_keys_in(const Setting *group, const char *const *keys, GError **error);

/* Each leaves the result as it is where the setting is absent. */
bool setting_text(const Setting *setting, const char **text, GError **error);
bool setting_whole(const Setting *setting, int64_t least, int64_t most, int64_t *value,
                   GError **error);
bool setting_positive(const Setting *setting, double *value, GError **error);
bool setting_truth(const Setting *setting, bool *value, GError **error);

/* Appends the interned values of a list. A range, { from; to; times or step; }, gives its numbers.
 * `axis`, if given, checks each value and gives it its one spelling. */
bool setting_values(const Setting *setting, const Axis *axis, GPtrArray *values, GError **error);

/* The same, where the last may be a range with no `to`, which then goes as far as `largest` or for
 * a thousand values. *open_from gets the index of its first value, or else G_MAXUINT. */
bool setting_sizes(const Setting *setting, const Axis *axis, int64_t largest, GPtrArray *values,
                   guint *open_from, GError **error);

/* A list has an argument in each value; a single text is split as a shell would. */
bool setting_arguments(const Setting *setting, GPtrArray *arguments, GError **error);

json_t *setting_json(const Setting *setting);
