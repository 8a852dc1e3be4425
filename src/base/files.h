/* Where ksweep's own files are, and how files are written. */
#pragma once

#include "base/base.h"

/* A path in the tree that this executable belongs to (bin, include, lib and share), wherever that
 * has been moved. */
char *installed_path(const char *format, ...) G_GNUC_PRINTF(1, 2);

/* The text of a file in share/ksweep. */
char *installed_text(const char *name, GError **error);

/* The commit that ksweep was built from, or "". Interned. */
const char *installed_commit(void);

/* A symbol of the module lib/ksweep/NAME.so, which stays loaded. */
void *module_symbol(const char *name, const char *symbol, GError **error);

/* A path in the cache folder: $KSWEEP_CACHE, or ksweep in the user's cache folder. */
char *cache_path(const char *format, ...) G_GNUC_PRINTF(1, 2);

/* A path as the user wrote it, made absolute against `folder`, with a leading ~/ expanded. */
char *resolve_path(const char *folder, const char *path);

/* The way from `folder` to `path`, both absolute; or `path` itself, where they share only the root.
 */
char *relative_path(const char *folder, const char *path);

/* A file's name, without its folder and its last ending. */
char *file_stem(const char *path);

bool make_folder(const char *path, GError **error);

/* Replaces a file atomically, making its folder first. */
bool write_file(const char *path, const char *contents, size_t length, GError **error);

/* NULL for anything but a plain file. */
GMappedFile *map_file(const char *path, GError **error);

bool copy_file(const char *from, const char *to, GError **error);

/* Moves a file into a folder, which it makes, or for NULL removes it. Returns whether it did. */
bool move_or_remove(const char *path, const char *folder);

/* Writes all of it, or sets errno. */
bool write_all(int descriptor, const void *bytes, size_t length);

/* Size and times of change, which say cheaply that a file is as it was. NULL if it is absent. */
char *file_stamp(const char *path);

/* Fails unless it is a file with an end, and no pipe or device, which could be read for ever. */
bool file_check_plain(const char *path, GError **error);

/* -1 where there is no such file. */
int64_t file_bytes(const char *path);

/* On the clock of g_get_real_time. 0 where there is no such file. */
int64_t file_modified(const char *path);

/* The paths of a folder's files that match `pattern`, in byte order. */
GPtrArray *list_folder(const char *folder, const char *pattern);

/* And not a link to one. */
bool is_real_folder(const char *path);

/* Copies the files and folders in one folder to another. Links are left out. */
bool copy_folder(const char *from, const char *to, GError **error);

/* A new folder within one of the cache's. */
char *make_scratch(const char *shelf, GError **error);

/* Removes a folder that ksweep has made for itself, with all in it. It follows no link. */
void remove_scratch(const char *folder);

/* Orders a GPtrArray of texts. */
int compare_texts(const void *a, const void *b);
