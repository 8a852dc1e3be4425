#pragma once

#include "journal/journal.h"

/* Gives the folder of a report a copy of the journals that it was made from, so that it is a result
 * folder like any other. One with logs of its own is left as it is. Copies that an earlier report
 * left there move to journal/replaced. */
bool journal_copy_into(const Journal *journal, const char *folder, GError **error);
