/* How the results are shown: an object with a config's `figures`, `tables` and `baselines`. One
 * that `report --config` has chosen holds until the next run, which brings its own. */
#pragma once

#include "journal/journal.h"

#define VIEW_FILE ".ksweep-figures.json"

json_t *view_in_force(const Journal *journal, const char *folder);
bool view_keep(const Journal *journal, const char *folder, const json_t *view, GError **error);

/* Makes its baselines those of the journal's plan. */
bool view_set_baselines(const json_t *view, Journal *journal, GError **error);
