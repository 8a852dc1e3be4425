#include "report/pack.h"

#include "base/command.h"
#include "base/digest.h"
#include "base/files.h"
#include "journal/sources.h"
#include "report/csv.h"
#include "report/view.h"

#include <sys/stat.h>

typedef struct {
    const Table *table;
    const Session *session; /* the newest */
    json_t *sources;
    char *top;           /* the archive's one folder */
    char *nest;          /* "", or folders that the config is put in so that its ../ stay inside */
    GPtrArray *replaced; /* pairs of a text and what stands in its place */
    GHashTable *names;
    char *scratch; /* in which that is put together */
    GError **error;
} Packing;

static void replace_later(Packing *packing, const char *from, const char *to) {
    g_ptr_array_add(packing->replaced, g_strdup(from));
    g_ptr_array_add(packing->replaced, g_strdup(to));
}

static guint levels_up(const char *name) {
    guint levels = 0;
    for (; starts_with(name, "../"); name += strlen("../"))
        levels++;
    return levels;
}

static guint deepest_of(const json_t *files) {
    const char *name;
    json_t *value;
    guint deepest = 0;
    json_object_foreach((json_t *)files, name, value)
        deepest = MAX(deepest, levels_up(name));
    return deepest;
}

/* A path into the packed folders becomes relative, however it was written. Any other in a home
 * folder starts with ~. */
static void plan_paths(Packing *packing) {
    const guint depth = MAX(deepest_of(json_object_get(packing->sources, "files")),
                            deepest_of(json_object_get(packing->session->record, "config")));
    const char *home = member_text(packing->sources, "home");
    g_autoptr(GString) folder = g_string_new(member_text(packing->sources, "root"));
    g_autoptr(GString) way = g_string_new(".");
    g_autoptr(GString) nest = g_string_new(NULL);
    for (guint level = 0; level <= depth; level++) {
        if (folder->len > 1)
            replace_later(packing, folder->str, way->str);
        g_autofree char *by_home =
            g_strconcat("~", folder->str + MIN(strlen(home), folder->len), NULL);
        if (strlen(home) > 1 && starts_with(folder->str, home) && by_home[1] == '/')
            replace_later(packing, by_home, way->str);
        g_autofree char *above = g_path_get_dirname(folder->str);
        g_string_assign(folder, folder->len ? above : "");
        if (level == 0) {
            g_string_assign(way, "..");
        } else {
            g_string_append(way, "/..");
            g_string_append(nest, "sweep/");
        }
    }
    const char *const homes[] = {home, g_get_home_dir()};
    for (size_t i = 0; i < G_N_ELEMENTS(homes); i++)
        if (strlen(homes[i]) > 1)
            replace_later(packing, homes[i], "~");
    packing->nest = g_strdup(nest->str);
}

static char *replace_whole(const char *text, const char *pattern, const char *to) {
    g_autofree char *whole =
        g_strconcat("(?:(?<![\\w./-])|(?<=-[IL])|(?<=\\\\n))", pattern, "(?![\\w+-]|\\.\\w)", NULL);
    g_autoptr(GRegex) regex = g_regex_new(whole, G_REGEX_RAW, 0, NULL);
    return g_regex_replace_literal(regex, text, -1, 0, to, 0, NULL);
}

static char *scrubbed(const Packing *packing, const char *original) {
    char *text = g_strdup(original);
    for (guint i = 0; i < packing->replaced->len; i += 2) {
        g_autofree char *old = text;
        g_autofree char *pattern = g_regex_escape_string(packing->replaced->pdata[i], -1);
        text = replace_whole(old, pattern, packing->replaced->pdata[i + 1]);
    }
    g_autofree char *old = text;
    return replace_whole(old, "/home/[\\w.-]+", "~"); /* other people's */
}

static bool add_bytes(Packing *packing, const char *name, const char *bytes, size_t length) {
    g_autofree char *inside = g_canonicalize_filename(name, "/");
    g_autofree char *path = g_build_filename(packing->scratch, packing->top, inside, NULL);
    if (!g_hash_table_add(packing->names, g_strdup(path)))
        return true;
    if (!write_file(path, bytes, length, packing->error))
        return false;
    const bool is_script = length > 1 && bytes[0] == '#' && bytes[1] == '!';
    chmod(path, is_script ? 0755 : 0644);
    return true;
}

static bool add_text(Packing *packing, const char *name, const char *text) {
    g_autofree char *clean = scrubbed(packing, text);
    return add_bytes(packing, name, clean, strlen(clean));
}

/* One that shares no folder with the config goes below outside/. */
static char *place_of(const Packing *packing, const char *name) {
    g_autofree char *clean = scrubbed(packing, name);
    if (*name != '/')
        return g_strconcat(packing->nest, name, NULL);
    notice("%s is far from the config, so it is packed below outside/; to measure again, point the "
           "config there",
           clean);
    return g_build_filename("outside", *clean == '~' ? clean + 1 : clean, NULL);
}

static bool add_source(Packing *packing, const char *name, const char *digest) {
    g_autofree char *copy = sources_copy_path(packing->session, digest);
    g_autofree char *bytes = NULL;
    size_t length = 0;
    if (!*digest) {
        notice("%s was too large to keep, and is not packed", name);
        return true;
    }
    if (!file_check_plain(copy, NULL) || !g_file_get_contents(copy, &bytes, &length, NULL) ||
        !same(digest_bytes(bytes, length).text, digest))
        return fail(packing->error, "the copy of %s in journal/sources is missing or damaged",
                    name);
    g_autofree char *place = place_of(packing, name);
    return strlen(bytes) == length ? add_text(packing, place, bytes)
                                   : add_bytes(packing, place, bytes, length);
}

static bool add_sources(Packing *packing) {
    const char *name;
    json_t *value;
    json_object_foreach(json_object_get(packing->session->record, "config"), name, value) {
        g_autofree char *place = place_of(packing, name);
        if (!add_text(packing, place, text_at(value, 0) ? text_at(value, 0) : ""))
            return false;
    }
    json_object_foreach(json_object_get(packing->sources, "files"), name, value)
        if (!add_source(packing, name, text_at(value, 0) ? text_at(value, 0) : ""))
            return false;
    return true;
}

/* A plan is named after its digest, so one that changes gets a new name, in the logs too. */
static bool add_journal_files(Packing *packing, const char *pattern, json_t *renamed) {
    g_autofree char *inside = g_build_filename(packing->session->folder, "journal", NULL);
    g_autoptr(GPtrArray) paths = list_folder(inside, pattern);
    FOR_EACH(const char, path, paths) {
        g_autofree char *original = NULL;
        size_t length;
        if (!file_check_plain(path, packing->error) ||
            !g_file_get_contents(path, &original, &length, packing->error))
            return false;
        for (size_t i = 0; i < length; i++) /* a crash may have left a hole */
            if (!original[i])
                original[i] = ' ';
        g_autofree char *clean = scrubbed(packing, original);
        g_autoptr(GString) text = g_string_new(clean);
        g_autoptr(GString) name = g_string_new(path + strlen(inside) - strlen("journal"));
        const char *old;
        json_t *new;
        if (starts_with(pattern, "plan"))
            put_text(renamed, digest_bytes(original, length).text,
                     digest_bytes(text->str, text->len).text);
        json_object_foreach(renamed, old, new) {
            g_string_replace(name, old, json_string_value(new), 0);
            if (!same(old, json_string_value(new)))
                g_string_replace(text, old, json_string_value(new), 0);
        }
        if (!add_bytes(packing, name->str, text->str, text->len))
            return false;
    }
    return true;
}

static bool add_journal(Packing *packing) {
    g_autoptr(json_t) renamed = json_object();
    g_autoptr(json_t) view = view_in_force(packing->table->journal, packing->session->folder);
    g_autofree char *chosen =
        view == packing->session->record ? NULL : json_dumps(view, JSON_COMPACT);
    return add_journal_files(packing, "plan-*.jsonl", renamed) &&
           add_journal_files(packing, "log-*.jsonl", renamed) &&
           add_journal_files(packing, "merged-*", renamed) &&
           (!chosen || add_text(packing, VIEW_FILE, chosen));
}

static bool add_notes(Packing *packing) {
    g_autoptr(Sheet) inputs = sheet_of_inputs(packing->table);
    g_autoptr(GString) list = g_string_new(NULL);
    const json_t *record = packing->session->record;
    g_autofree char *config = g_strconcat(packing->nest, member_text(record, "name"), ".cfg", NULL);
    g_autofree char *word = text_shell_word(config);
    g_autofree char *readme = g_strdup_printf(
        "These results were measured with ksweep %s %s. In this folder:\n\n"
        "    ksweep report .    # draws all tables and figures again\n"
        "    ksweep run %s --out again && ksweep compare . again\n%s",
        member_text(record, "version"), member_text(record, "commit"), word,
        sheet_rows(inputs)
            ? "\nTo measure again needs the files of inputs.csv, which has their checksums.\n"
            : "");
    sheet_csv(inputs, list);
    return add_text(packing, "README.md", readme) &&
           (!sheet_rows(inputs) || add_text(packing, "inputs.csv", list->str));
}

static bool check_sources(const Packing *packing) {
    bool needs_them = false;
    FOR_ROWS(row, packing->table)
        needs_them |= row->run->is_users;
    if (packing->session->format == 1) {
        notice("the version that wrote this folder kept no sources, so none are packed");
        return true;
    }
    if (!packing->sources && needs_them)
        return fail(packing->error,
                    "this folder has no copies of its sources; `ksweep run` makes them");
    return !json_is_true(json_object_get(packing->sources, "in_doubt")) ||
           fail(packing->error, "the last run was stopped, or a source was edited, while it was "
                                "building; run the sweep again");
}

static bool write_archive(const Packing *packing, const char *path) {
    const double most_seconds = 3600;
    const char *words[] = {"tar",  "--owner=0", "--group=0",  "--numeric-owner",
                           "-czf", ".archive",  packing->top, NULL};
    g_autoptr(Command) tar = command_new(words, packing->scratch, most_seconds);
    command_run(tar);
    if (!tar->succeeded)
        return fail(packing->error, "tar could not pack it: %s", g_strstrip(tar->output->str));
    g_autofree char *made = g_build_filename(packing->scratch, ".archive", NULL);
    return copy_file(made, path, packing->error);
}

static void packing_clear(Packing *packing) {
    json_decref(packing->sources);
    g_free(packing->top);
    g_free(packing->nest);
    g_ptr_array_unref(packing->replaced);
    g_hash_table_unref(packing->names);
    if (packing->scratch)
        remove_scratch(packing->scratch);
    g_free(packing->scratch);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Packing, packing_clear)

bool pack_write(const Table *table, const char *path, GError **error) {
    const Session *newest = journal_newest_session(table->journal);
    g_autofree char *name = g_path_get_basename(path);
    name[strlen(name) - strlen(g_str_has_suffix(name, ".tgz") ? ".tgz" : ".tar.gz")] = '\0';
    g_auto(Packing) packing = {.table = table,
                               .session = newest,
                               .sources = sources_of(newest),
                               .top = text_slug(name),
                               .replaced = g_ptr_array_new_with_free_func(g_free),
                               .names =
                                   g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL),
                               .scratch = make_scratch("packing", error),
                               .error = error};
    plan_paths(&packing);
    return packing.scratch && check_sources(&packing) && add_journal(&packing) &&
           add_sources(&packing) && add_notes(&packing) && write_archive(&packing, path);
}
