#include "base/files.h"

#include "base/text.h"

#include <dlfcn.h>
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

/* By this library, lib/ksweep/support.so, since the executable may be a Python interpreter. */
static const char *installed_root(void) {
    static char *root;
    Dl_info library;
    if (!root && dladdr((void *)&root, &library)) {
        g_autofree char *real = realpath(library.dli_fname, NULL);
        root = g_canonicalize_filename("../../..", real);
    }
    return root;
}

char *installed_path(const char *format, ...) {
    FORMATTED(relative, format);
    return g_build_filename(installed_root(), relative, NULL);
}

char *installed_text(const char *name, GError **error) {
    g_autofree char *path = installed_path("share/ksweep/%s", name);
    char *text = NULL;
    g_file_get_contents(path, &text, NULL, error);
    return text;
}

const char *installed_commit(void) {
    g_autofree char *text = installed_text("commit", NULL);
    return intern(text ? g_strstrip(text) : "");
}

void *module_symbol(const char *name, const char *symbol, GError **error) {
    g_autofree char *path = installed_path("lib/ksweep/%s.so", name);
    if (!g_file_test(path, G_FILE_TEST_EXISTS)) {
        error_set(error, ERROR_FAILED, "this ksweep was built without its %s module", name);
        return NULL;
    }
    void *module = dlopen(path, RTLD_NOW | RTLD_NODELETE);
    void *address = module ? dlsym(module, symbol) : NULL;
    if (!address)
        error_set(error, ERROR_FAILED, "%s", dlerror());
    return address;
}

char *cache_path(const char *format, ...) {
    FORMATTED(relative, format);
    const char *chosen = g_getenv("KSWEEP_CACHE");
    g_autofree char *root = chosen && *chosen
                                ? g_canonicalize_filename(chosen, NULL)
                                : g_build_filename(g_get_user_cache_dir(), "ksweep", NULL);
    return g_build_filename(root, relative, NULL);
}

char *resolve_path(const char *folder, const char *path) {
    if (g_str_has_prefix(path, "~/"))
        return g_canonicalize_filename(path + 2, g_get_home_dir());
    return g_canonicalize_filename(path, folder);
}

char *relative_path(const char *folder, const char *path) {
    g_auto(GStrv) from = g_strsplit(same(folder, "/") ? "" : folder + 1, "/", -1);
    g_auto(GStrv) to = g_strsplit(path + 1, "/", -1);
    size_t common = 0;
    while (from[common] && same(from[common], to[common]))
        common++;
    if (!common && from[0])
        return g_strdup(path);
    GString *relative = g_string_new(NULL);
    for (size_t i = common; from[i]; i++)
        g_string_append(relative, "../");
    g_autofree char *rest = g_strjoinv("/", to + common);
    return g_string_free(g_string_append(relative, rest), false);
}

char *file_stem(const char *path) {
    char *name = g_path_get_basename(path), *ending = strrchr(name, '.');
    if (ending && ending != name)
        *ending = '\0';
    return name;
}

bool make_folder(const char *path, GError **error) {
    if (g_mkdir_with_parents(path, 0777) != 0)
        return fail(error, "cannot make the folder %s: %s", path, g_strerror(errno));
    return true;
}

bool write_file(const char *path, const char *contents, size_t length, GError **error) {
    g_autofree char *folder = g_path_get_dirname(path);
    return make_folder(folder, error) &&
           g_file_set_contents_full(path, contents, (gssize)length, G_FILE_SET_CONTENTS_CONSISTENT,
                                    0666, error);
}

GMappedFile *map_file(const char *path, GError **error) {
    return file_check_plain(path, error) ? g_mapped_file_new(path, false, error) : NULL;
}

bool copy_file(const char *from, const char *to, GError **error) {
    g_autoptr(GMappedFile) file = map_file(from, error);
    size_t length = file ? g_mapped_file_get_length(file) : 0;
    return file && write_file(to, length ? g_mapped_file_get_contents(file) : "", length, error);
}

bool move_or_remove(const char *path, const char *folder) {
    if (!folder)
        return unlink(path) == 0;
    g_autofree char *moved = g_build_filename(folder, strrchr(path, '/'), NULL);
    return g_file_test(path, G_FILE_TEST_EXISTS) && make_folder(folder, NULL) &&
           rename(path, moved) == 0;
}

bool write_all(int descriptor, const void *bytes, size_t length) {
    for (size_t done = 0; done < length;) {
        ssize_t written = write(descriptor, (const char *)bytes + done, length - done);
        if (written < 0 && errno != EINTR)
            return false;
        done += MAX(written, 0);
    }
    return true;
}

char *file_stamp(const char *path) {
    struct stat file;
    if (stat(path, &file) != 0)
        return NULL;
    return g_strdup_printf("%ld %ld.%09ld %ld.%09ld", file.st_size, file.st_mtim.tv_sec,
                           file.st_mtim.tv_nsec, file.st_ctim.tv_sec, file.st_ctim.tv_nsec);
}

bool file_check_plain(const char *path, GError **error) {
    struct stat file;
    if (stat(path, &file) != 0)
        return fail(error, "%s: %s", path, g_strerror(errno));
    return S_ISREG(file.st_mode) ||
           fail(error, "%s is a pipe, a device or a folder, not a file", path);
}

int64_t file_bytes(const char *path) {
    struct stat file;
    return stat(path, &file) == 0 ? file.st_size : -1;
}

int64_t file_modified(const char *path) {
    struct stat file;
    if (stat(path, &file) != 0)
        return 0;
    return file.st_mtim.tv_sec * G_USEC_PER_SEC + file.st_mtim.tv_nsec / 1000;
}

int compare_texts(const void *a, const void *b) {
    return strcmp(*(char *const *)a, *(char *const *)b);
}

GPtrArray *list_folder(const char *folder, const char *pattern) {
    GPtrArray *paths = g_ptr_array_new_with_free_func(g_free);
    g_autoptr(GDir) listing = g_dir_open(folder, 0, NULL);
    for (const char *name; listing && (name = g_dir_read_name(listing));)
        if (g_pattern_match_simple(pattern, name))
            g_ptr_array_add(paths, g_build_filename(folder, name, NULL));
    g_ptr_array_sort(paths, compare_texts);
    return paths;
}

bool is_real_folder(const char *path) {
    struct stat file;
    return lstat(path, &file) == 0 && S_ISDIR(file.st_mode);
}

bool copy_folder(const char *from, const char *to, GError **error) {
    g_autoptr(GPtrArray) files = list_folder(from, "*");
    FOR_EACH(const char, path, files) {
        g_autofree char *copy = g_build_filename(to, strrchr(path, '/'), NULL);
        struct stat file;
        if (lstat(path, &file) != 0 || !(S_ISDIR(file.st_mode) || S_ISREG(file.st_mode)))
            continue;
        const bool copied =
            S_ISDIR(file.st_mode) ? copy_folder(path, copy, error) : copy_file(path, copy, error);
        if (!copied)
            return false;
        chmod(copy, file.st_mode);
    }
    return true;
}

char *make_scratch(const char *shelf, GError **error) {
    g_autofree char *folder = cache_path("%s", shelf);
    g_autofree char *scratch = cache_path("%s/tmp-XXXXXX", shelf);
    if (make_folder(folder, error) && !g_mkdtemp_full(scratch, 0777))
        error_set(error, ERROR_FAILED, "cannot write in %s: %s; KSWEEP_CACHE names another folder",
                  folder, g_strerror(errno));
    return is_real_folder(scratch) ? g_steal_pointer(&scratch) : NULL;
}

void remove_scratch(const char *folder) {
    if (!is_real_folder(folder))
        return;
    g_autoptr(GPtrArray) files = list_folder(folder, "*");
    FOR_EACH(const char, path, files)
        if (unlink(path) != 0)
            remove_scratch(path);
    rmdir(folder);
}
