/* A sweep in which nothing ran, or a user's kernel never did, has not told them what they asked. */
#include "cli/cli.h"

struct Skips {
    GPtrArray *names;    /* of the user's kernels that have had a run skipped, in order */
    GHashTable *reasons; /* the first of each, by name */
    GHashTable *ran;     /* names */
    const char *first_reason;
};

Skips *skips_new(void) {
    Skips *skips = g_new(Skips, 1);
    *skips = (Skips){g_ptr_array_new(), g_hash_table_new(NULL, NULL), g_hash_table_new(NULL, NULL)};
    return skips;
}

void skips_free(Skips *skips) {
    g_ptr_array_unref(skips->names);
    g_hash_table_unref(skips->reasons);
    g_hash_table_unref(skips->ran);
    g_free(skips);
}

void skips_add(Skips *skips, const char *kernel, bool is_users, const Result *result) {
    if (!result || result->status != STATUS_SKIPPED) {
        g_hash_table_add(skips->ran, (char *)kernel);
        return;
    }
    if (!skips->first_reason)
        skips->first_reason = result->reason;
    if (is_users && !g_hash_table_contains(skips->reasons, kernel)) {
        g_hash_table_insert(skips->reasons, (char *)kernel, (char *)result->reason);
        g_ptr_array_add(skips->names, (char *)kernel);
    }
}

char *skips_describe(const Skips *skips) {
    if (skips->first_reason && !g_hash_table_size(skips->ran))
        return g_strdup_printf("every run was skipped; the first because %s", skips->first_reason);
    FOR_EACH(const char, kernel, skips->names)
        if (!g_hash_table_contains(skips->ran, kernel))
            return g_strdup_printf("every run of %s was skipped; the first because %s", kernel,
                                   (char *)g_hash_table_lookup(skips->reasons, kernel));
    return NULL;
}
