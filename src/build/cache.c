#include "build/cache.h"

#include "base/files.h"
#include "base/text.h"

#include <errno.h>
#include <fcntl.h>
#include <glib/gstdio.h>
#include <sys/stat.h>

#define RECORD "outcome.json"
#define BYTES "code"

struct Cache {
    GHashTable *states;  /* of paths */
    GHashTable *systems; /* by the digest of a list of the system's files: whether it holds */
};

Cache *cache_new(void) {
    Cache *cache = g_new(Cache, 1);
    cache->states = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
    cache->systems = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    return cache;
}

void cache_free(Cache *cache) {
    g_hash_table_unref(cache->states);
    g_hash_table_unref(cache->systems);
    g_free(cache);
}

void outcome_free(Outcome *outcome) {
    g_free(outcome->reason);
    g_free(outcome->log);
    g_free(outcome->tool);
    g_free(outcome->version);
    g_free(outcome->folder);
    inputs_clear(&outcome->inputs);
    g_free(outcome);
}

/* A path may be any bytes, and JSON holds only UTF-8. */
static json_t *states_to_json(const json_t *states) {
    json_t *escaped = json_object();
    const char *name;
    json_t *state;
    json_object_foreach((json_t *)states, name, state) {
        g_autofree char *text = g_strescape(name, NULL);
        json_object_set(escaped, text, state);
    }
    return escaped;
}

static json_t *states_from_json(const json_t *escaped) {
    json_t *states = json_object();
    const char *text;
    json_t *state;
    json_object_foreach((json_t *)escaped, text, state) {
        g_autofree char *name = g_strcompress(text);
        json_object_set_nocheck(states, name, state);
    }
    return states;
}

/* Reads a file whose text must have a certain digest. */
static json_t *load_verified(const char *path, const char *digest) {
    g_autofree char *text = NULL;
    gsize length = 0;
    if (!g_file_get_contents(path, &text, &length, NULL) ||
        !same(digest_bytes(text, length).text, digest))
        return NULL;
    return json_loadb(text, length, 0, NULL);
}

static void append_content(const char *folder, GString *text) {
    g_autoptr(GPtrArray) paths = list_folder(folder, "*");
    FOR_EACH(const char, path, paths) {
        const char *name = strrchr(path, '/') + 1;
        if (same(name, RECORD) || g_str_has_suffix(name, ".log"))
            continue;
        Digest digest = {""};
        if (g_file_test(path, G_FILE_TEST_IS_REGULAR))
            digest_file(path, &digest, NULL);
        else if (!g_file_test(path, G_FILE_TEST_IS_SYMLINK))
            append_content(path, text);
        g_string_append_printf(text, "%s %s\n", digest.text, name);
    }
}

static Digest digest_content(const char *folder) {
    g_autoptr(GString) text = g_string_new(NULL);
    append_content(folder, text);
    return digest_bytes(text->str, text->len);
}

static json_t *load_record(const char *entry) {
    g_autofree char *path = g_build_filename(entry, RECORD, NULL);
    return load_verified(path, strrchr(entry, '/') + 1);
}

static bool is_intact(const char *entry, const json_t *record) {
    return record && same(digest_content(entry).text, member_text(record, "content"));
}

/* Many builds read the same thousands of files of the system's, so each such list is kept once. */
static char *system_list_path(const char *digest) {
    return cache_path("builds/system/%s.json", digest);
}

static bool system_holds(Cache *cache, const char *digest) {
    if (!g_hash_table_contains(cache->systems, digest)) {
        g_autofree char *path = system_list_path(digest);
        g_autoptr(json_t) stored = load_verified(path, digest);
        g_autoptr(json_t) states = states_from_json(stored);
        bool holds = stored && inputs_paths_hold(states, "/", cache->states);
        g_hash_table_insert(cache->systems, g_strdup(digest), holds ? cache : NULL);
    }
    return g_hash_table_lookup(cache->systems, digest) != NULL;
}

/* A machine without the tool differs in much else. What must be the same is what the user wrote,
 * and ksweep's headers. */
static bool sources_hold(Cache *cache, const Inputs *inputs, const char *folder,
                         const char *tool_name) {
    g_autoptr(json_t) sources = json_copy(inputs->read);
    const char *name;
    json_t *state;
    json_object_foreach(inputs->looked_at, name, state)
        if (*name != '/' && !starts_with(json_string_value(state), "listing"))
            json_object_set_nocheck(sources, name, state);
    json_object_del(sources, starts_with(tool_name, "./") ? tool_name + 2 : tool_name);
    return inputs_paths_hold(sources, folder, cache->states);
}

static bool inputs_hold(Cache *cache, const Inputs *inputs, const json_t *record,
                        const char *folder) {
    return inputs->watched && inputs_paths_hold(inputs->read, folder, cache->states) &&
           inputs_variables_hold(inputs->variables) &&
           inputs_paths_hold(inputs->looked_at, folder, cache->states) &&
           system_holds(cache, member_text(record, "system"));
}

static Outcome *decode_outcome(const json_t *record, const char *entry) {
    Outcome *outcome = g_new(Outcome, 1);
    *outcome =
        (Outcome){.status = (BuildStatus)member_integer(record, "status"),
                  .reason = g_strdup(member_text(record, "reason")),
                  .log = g_strdup(member_text(record, "log")),
                  .timeout = member_number(record, "timeout"),
                  .tool = g_strcompress(member_text(record, "tool")),
                  .version = g_strdup(member_text(record, "version")),
                  .inputs = {.read = states_from_json(json_object_get(record, "read")),
                             .looked_at = states_from_json(json_object_get(record, "looked_at")),
                             .variables = json_incref(json_object_get(record, "variables")),
                             .watched = json_is_true(json_object_get(record, "watched"))},
                  .folder = g_strdup(entry)};
    g_strlcpy(outcome->content.text, member_text(record, "content"), sizeof outcome->content.text);
    return outcome;
}

static json_t *encode_outcome(const Outcome *outcome, Digest system) {
    g_autofree char *tool = g_strescape(outcome->tool, NULL);
    json_t *record =
        json_pack("{si ss ss so so sO sb ss}", "status", outcome->status, "tool", tool, "content",
                  outcome->content.text, "read", states_to_json(outcome->inputs.read), "looked_at",
                  states_to_json(outcome->inputs.looked_at), "variables", outcome->inputs.variables,
                  "watched", outcome->inputs.watched, "system", system.text);
    put_text(record, "reason", outcome->reason);
    put_text(record, "log", outcome->log);
    put_text(record, "version", outcome->version);
    if (outcome->status == BUILD_TIMEOUT)
        put_number(record, "timeout", outcome->timeout);
    return record;
}

static int newest_first(const void *a, const void *b) {
    int64_t left = file_modified(*(char *const *)a), right = file_modified(*(char *const *)b);
    return (left < right) - (left > right);
}

static GPtrArray *list_entries(Digest key) {
    g_autofree char *shelf = cache_path("builds/%s", key.text);
    GPtrArray *entries = list_folder(shelf, "*");
    g_ptr_array_sort(entries, newest_first);
    return entries;
}

Outcome *cache_find(Cache *cache, Digest key, const char *folder, const char *tool_name,
                    const char *tool) {
    g_autoptr(GPtrArray) entries = list_entries(key);
    FOR_EACH(const char, entry, entries) {
        g_autoptr(json_t) record = load_record(entry);
        if (!record)
            continue;
        g_autoptr(Outcome) outcome = decode_outcome(record, entry);
        bool holds =
            tool ? same(outcome->tool, tool) && inputs_hold(cache, &outcome->inputs, record, folder)
                 : sources_hold(cache, &outcome->inputs, folder, tool_name);
        if (!holds || !is_intact(entry, record))
            continue;
        if (tool) /* a machine without it then takes the one that was used last */
            utimensat(AT_FDCWD, entry, NULL, 0);
        return g_steal_pointer(&outcome);
    }
    return NULL;
}

static char *sorted_text(const json_t *value) {
    return json_dumps(value, JSON_COMPACT | JSON_SORT_KEYS);
}

/* Returns the entry. Of two processes that make the same, the first to finish wins. */
static char *add_entry(Digest key, const char *scratch, const json_t *record, GError **error) {
    g_autofree char *text = sorted_text(record);
    g_autofree char *path = g_build_filename(scratch, RECORD, NULL);
    g_autofree char *shelf = cache_path("builds/%s", key.text);
    g_autofree char *entry = g_build_filename(shelf, digest_format("%s", text).text, NULL);
    if (!write_file(path, text, strlen(text), error) || !make_folder(shelf, error))
        return NULL;
    for (int attempt = 0; attempt < 2; attempt++) {
        if (g_rename(scratch, entry) == 0)
            return g_steal_pointer(&entry);
        g_autoptr(json_t) present = load_record(entry);
        if (is_intact(entry, present)) {
            utimensat(AT_FDCWD, entry, NULL, 0);
            return g_steal_pointer(&entry);
        }
        remove_scratch(entry);
    }
    error_set(error, ERROR_FAILED, "cannot write %s", entry);
    return NULL;
}

bool cache_store(Digest key, const char *scratch, Outcome *outcome, GError **error) {
    g_autoptr(json_t) system = states_to_json(outcome->inputs.system);
    g_autofree char *list = sorted_text(system);
    Digest list_digest = digest_format("%s", list), present = {""};
    g_autofree char *list_path = system_list_path(list_digest.text);
    digest_file(list_path, &present, NULL);
    if (!same(present.text, list_digest.text) && !write_file(list_path, list, strlen(list), error))
        return false;
    outcome->content = digest_content(scratch);
    g_autoptr(json_t) record = encode_outcome(outcome, list_digest);
    outcome->folder = add_entry(key, scratch, record, error);
    return outcome->folder != NULL;
}

GBytes *cache_find_bytes(Digest key) {
    g_autoptr(GPtrArray) entries = list_entries(key);
    FOR_EACH(const char, entry, entries) {
        g_autoptr(json_t) record = load_record(entry);
        g_autofree char *path = g_build_filename(entry, BYTES, NULL);
        char *bytes = NULL;
        gsize length = 0;
        if (is_intact(entry, record) && g_file_get_contents(path, &bytes, &length, NULL))
            return g_bytes_new_take(bytes, length);
    }
    return NULL;
}

/* If this fails, the next run only compiles again. */
void cache_store_bytes(Digest key, GBytes *bytes) {
    g_autofree char *scratch = make_scratch("builds", NULL);
    if (!scratch)
        return;
    g_autofree char *path = g_build_filename(scratch, BYTES, NULL);
    if (write_file(path, g_bytes_get_data(bytes, NULL), g_bytes_get_size(bytes), NULL)) {
        g_autoptr(json_t) record = json_pack("{ss}", "content", digest_content(scratch).text);
        g_free(add_entry(key, scratch, record, NULL));
    }
    remove_scratch(scratch);
}
