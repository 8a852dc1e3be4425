#include "build/inputs.h"

#include "base/files.h"
#include "base/frozen.h"
#include "base/text.h"
#include "build/toolchain.h"
#include "build/watch/events.h"

#include <errno.h>
#include <sys/stat.h>
#include <unistd.h>

/* A state is one of these words, or starts with one. */
#define ABSENT "absent"
#define FOLDER "folder"
#define LISTING "listing "
#define STAMP "stamp "
#define CONTENT "content "

enum { LONGEST_SCRIPT = 1 << 20 };

void inputs_clear(Inputs *inputs) {
    json_decref(inputs->read);
    json_decref(inputs->looked_at);
    json_decref(inputs->system);
    json_decref(inputs->variables);
    *inputs = (Inputs){0};
}

char *inputs_path(const char *name, const char *folder) {
    if (starts_with(name, KSWEEP_TREE))
        return installed_path("%s", name + strlen(KSWEEP_TREE));
    return *name == '/' ? g_strdup(name) : g_build_filename(folder, name, NULL);
}

/* `kind` says how closely to look: at a LISTING, a STAMP or the CONTENT. */
static char *state_of(const char *original, const char *kind) {
    g_autofree char *path = same(kind, CONTENT) ? frozen_path(original) : g_strdup(original);
    struct stat file;
    if (stat(path, &file) != 0)
        return g_strdup(ABSENT);
    if (S_ISDIR(file.st_mode) && same(kind, LISTING)) {
        g_autoptr(GPtrArray) files = list_folder(path, "*");
        g_autofree char *names = text_join(files, "\n");
        return g_strconcat(LISTING, digest_format("%s", names).text, NULL);
    }
    if (!S_ISREG(file.st_mode))
        return g_strdup(FOLDER);
    Digest digest = {"unreadable"};
    if (same(kind, STAMP))
        return g_strdup_printf(STAMP "%ld %ld.%09ld", file.st_size, file.st_mtim.tv_sec,
                               file.st_mtim.tv_nsec);
    digest_file(path, &digest, NULL);
    return g_strconcat(CONTENT, digest.text, NULL);
}

static const char *kind_of(const char *state) {
    if (starts_with(state, LISTING))
        return LISTING;
    return starts_with(state, CONTENT) ? CONTENT : STAMP;
}

bool inputs_paths_hold(const json_t *states, const char *folder, GHashTable *known) {
    const char *name;
    json_t *value;
    json_object_foreach((json_t *)states, name, value) {
        const char *state = json_string_value(value);
        g_autofree char *path = inputs_path(name, folder);
        g_autofree char *key = g_strconcat(kind_of(state), path, NULL);
        if (!g_hash_table_contains(known, key))
            g_hash_table_insert(known, g_strdup(key), state_of(path, kind_of(state)));
        if (!same(g_hash_table_lookup(known, key), state))
            return false;
    }
    return true;
}

/* A digest, since the value may be a secret. */
static Digest variable_state(const char *name) {
    const char *value = g_getenv(name);
    return value ? digest_format("%s", value) : (Digest){ABSENT};
}

bool inputs_variables_hold(const json_t *variables) {
    const char *name;
    json_t *state;
    json_object_foreach((json_t *)variables, name, state)
        if (!same(variable_state(name).text, json_string_value(state)))
            return false;
    return true;
}

static char *log_path(const StepPlaces *places) {
    return g_build_filename(places->temporary, "events", NULL);
}

char **inputs_watch(const StepPlaces *places, GError **error) {
    g_autofree char *log = log_path(places);
    g_autofree char *module = installed_path("lib/ksweep/watch.so");
    /* LD_PRELOAD cannot hold a space or a colon, and the installed tree's path may. */
    g_autofree char *link = g_build_filename(places->temporary, "watch.so", NULL);
    if (!write_file(log, "", 0, error))
        return NULL;
    if (symlink(module, link) != 0) {
        error_set(error, ERROR_FAILED, "cannot make the link %s: %s", link, g_strerror(errno));
        return NULL;
    }
    g_autofree char *preloaded = g_strconcat(link, " ", g_getenv("LD_PRELOAD"), NULL);
    char **environment = g_get_environ();
    environment = g_environ_setenv(environment, "LD_PRELOAD", preloaded, true);
    environment = g_environ_setenv(environment, WATCH_LOG, log, true);
    environment = g_environ_setenv(environment, "TMPDIR", places->temporary, true);
    environment = g_environ_setenv(environment, "LC_ALL", "C", true); /* its errors are read */
    if (frozen_folder())
        environment = g_environ_setenv(environment, WATCH_FROZEN, frozen_folder(), true);
    return environment;
}

/* What is being made of a log. */
typedef struct {
    const StepPlaces *places;
    GHashTable *events;      /* by path: the letters of what was done with it */
    GPtrArray *system_roots; /* folders below which nothing is the user's */
    Inputs *inputs;
} Collection;

/* The rest of `path` if it is `folder` or lies below it, and else NULL. */
static const char *path_below(const char *path, const char *folder) {
    if (!starts_with(path, folder))
        return NULL;
    const char *rest = path + strlen(folder);
    if (*rest != '/' && *rest != '\0')
        return NULL;
    return rest + strspn(rest, "/");
}

static void add_variable(Inputs *inputs, const char *name) {
    static const char incidental[] =
        "^(_|PWD|OLDPWD|SHLVL|TMPDIR|TERM|COLUMNS|LANG|LANGUAGE|LC_\\w+|"
        "MAKEFLAGS|LD_PRELOAD|KSWEEP_WATCH\\w+)$";
    if (!json_object_get(inputs->variables, name) && g_str_is_ascii(name) &&
        !g_regex_match_simple(incidental, name, 0, 0))
        put_text(inputs->variables, name, variable_state(name).text);
}

/* An interpreter does not ask the C library for variables, so all that a script names count. */
static void add_script_variables(Inputs *inputs, const char *path) {
    g_autoptr(GMappedFile) file = g_mapped_file_new(path, false, NULL);
    size_t length = file ? g_mapped_file_get_length(file) : 0;
    if (length < 2 || length > LONGEST_SCRIPT ||
        strncmp(g_mapped_file_get_contents(file), "#!", 2) != 0)
        return;
    g_autofree char *text = g_strndup(g_mapped_file_get_contents(file), length);
    g_autoptr(GPtrArray) names = text_matches("(?:\\$\\{?|\\b(?=[A-Z]{2}))([A-Za-z_]\\w*)", text);
    FOR_EACH(const char, name, names)
        add_variable(inputs, name);
}

/* A program in PREFIX/bin brings all of PREFIX along, unless that is where the user works. */
static void add_root_of(Collection *collection, const char *program) {
    const char *bin = g_strrstr(program, "/bin/");
    if (!bin || bin == program)
        return;
    g_autofree char *root = g_strndup(program, bin - program);
    if (!path_below(collection->places->folder, root) && !path_below(g_get_home_dir(), root))
        g_ptr_array_add(collection->system_roots, (char *)intern(root));
}

static void add_event(Collection *collection, Event event, const char *path) {
    const StepPlaces *places = collection->places;
    if (path_below(path, places->temporary))
        return;
    const char *in_scratch = path_below(path, places->scratch);
    while (in_scratch && starts_with(in_scratch, "./"))
        in_scratch += strlen("./");
    const char *linked = in_scratch ? path_below(in_scratch, places->link) : NULL;
    if (in_scratch && !linked) {
        collection->inputs->watched |= event == EVENT_WROTE;
        return;
    }
    char *key = linked ? g_build_filename(places->folder, linked, NULL) : g_strdup(path);
    const char *before = g_hash_table_lookup(collection->events, key);
    if (before && strchr(before, (int)event)) {
        g_free(key);
        return;
    }
    g_hash_table_insert(collection->events, key,
                        g_strdup_printf("%s%c", before ? before : "", (int)event));
    if (event == EVENT_RAN)
        add_root_of(collection, path);
}

static void read_log(Collection *collection, const char *path) {
    g_autofree char *log = NULL;
    gsize length = 0;
    g_file_get_contents(path, &log, &length, NULL);
    for (size_t at = 0; at < length; at += strlen(log + at) + 1) {
        if (log[at] == EVENT_ASKED)
            add_variable(collection->inputs, log + at + 1);
        else if (log[at])
            add_event(collection, (Event)log[at], log + at + 1);
    }
}

static bool is_below_any(const char *path, const GPtrArray *folders) {
    FOR_EACH(const char, folder, folders)
        if (path_below(path, folder))
            return true;
    return false;
}

/* What a tool finds there says nothing of what it will make: a compiler's cache of its own, say. */
static bool is_irrelevant(const char *path, const StepPlaces *places) {
    g_autofree char *old_ccache = g_build_filename(g_get_home_dir(), ".ccache", NULL);
    const char *const folders[] = {"/proc", "/sys", "/dev", g_get_user_cache_dir(), old_ccache};
    for (size_t i = 0; i < G_N_ELEMENTS(folders); i++)
        if (path_below(path, folders[i]) && !path_below(places->folder, folders[i]))
            return true;
    return false;
}

/* In microseconds, as g_get_real_time. */
static int64_t change_time(const struct stat *file) {
    return file->st_ctim.tv_sec * G_USEC_PER_SEC + file->st_ctim.tv_nsec / 1000;
}

/* By the file system's clock: that of the link which inputs_watch made. */
static int64_t start_of_step(const StepPlaces *places) {
    g_autofree char *path = g_build_filename(places->temporary, "watch.so", NULL);
    struct stat link = {0};
    lstat(path, &link);
    return change_time(&link);
}

static bool changed_since(const char *path, int64_t start) {
    struct stat file;
    if (stat(path, &file) != 0 || !S_ISREG(file.st_mode))
        return false;
    return change_time(&file) > start && change_time(&file) <= g_get_real_time();
}

static void put_state(json_t *states, const char *name, const char *state) {
    json_object_set_new_nocheck(states, name, json_string(state));
}

/* What follows the tree's own path, for ksweep's headers and its Python package; else NULL. */
static const char *path_in_own_tree(const char *path) {
    g_autofree char *headers = installed_path("include");
    g_autofree char *package = installed_path(PYTHON_LAYER);
    if (!path_below(path, headers) && !path_below(path, package))
        return NULL;
    return path + strlen(headers) - strlen("/include");
}

/* Even in a virtual environment beside the config. */
static bool is_installed_for_python(const char *path) {
    return strstr(path, "/site-packages") || g_str_has_suffix(path, "/pyvenv.cfg") ||
           strstr(path, "/.pyenv/");
}

/* Returns whether it is the user's. */
static bool add_path(Collection *collection, const char *path, const char *events) {
    Inputs *inputs = collection->inputs;
    const char *ours = path_in_own_tree(path);
    const char *relative = path_below(path, collection->places->folder);
    bool of_tool = strchr(events, EVENT_RAN) || strchr(events, EVENT_LOADED);
    bool of_system = of_tool || (!ours && is_installed_for_python(path)) ||
                     (!ours && !relative && is_below_any(path, collection->system_roots));
    const char *kind = of_system ? STAMP : CONTENT;
    if (strchr(events, EVENT_LISTED))
        kind = LISTING;
    g_autofree char *state = state_of(path, kind);
    bool was_read = strchr(events, EVENT_READ) && starts_with(state, CONTENT);
    if (of_system) {
        put_state(inputs->system, path, state);
        if (strstr(path, "/bin/") && strchr(events, EVENT_READ))
            add_script_variables(inputs, path);
        return false;
    }
    if (ours) {
        g_autofree char *name = g_strconcat(KSWEEP_TREE, ours, NULL);
        put_state(inputs->looked_at, name, state);
        return false;
    }
    while (relative && starts_with(relative, "./"))
        relative += strlen("./");
    const char *name = relative ? relative : path;
    if (was_read) {
        put_state(inputs->read, name, state);
        add_script_variables(inputs, path);
    } else
        put_state(inputs->looked_at, name, state);
    return true;
}

bool inputs_collect(const StepPlaces *places, const GPtrArray *declared, Inputs *inputs) {
    static const char *const usual_roots[] = {"/usr",  "/lib", "/lib32", "/lib64", "/bin",
                                              "/sbin", "/etc", "/opt",   "/nix"};
    *inputs = (Inputs){json_object(), json_object(), json_object(), json_object()};
    g_autoptr(GHashTable) events = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
    g_autoptr(GPtrArray) roots = g_ptr_array_new();
    for (size_t i = 0; i < G_N_ELEMENTS(usual_roots); i++)
        g_ptr_array_add(roots, (char *)usual_roots[i]);
    Collection collection = {places, events, roots, inputs};
    g_autofree char *log = log_path(places);
    read_log(&collection, log);
    FOR_EACH(const char, name, declared) {
        g_autofree char *path = inputs_path(name, places->folder);
        add_event(&collection, EVENT_READ, path);
    }
    add_variable(inputs, "PATH");
    add_variable(inputs, "LD_LIBRARY_PATH");

    const int64_t start = start_of_step(places);
    bool steady = true;
    GHashTableIter each;
    void *path, *done;
    for (g_hash_table_iter_init(&each, events); g_hash_table_iter_next(&each, &path, &done);) {
        if (strchr(done, EVENT_WROTE) || is_irrelevant(path, places))
            continue;
        g_autofree char *seen = frozen_path(path);
        if (add_path(&collection, path, done) && changed_since(seen, start))
            steady = false;
    }
    return steady;
}
