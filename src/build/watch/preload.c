/* Makes a build's tools say what they read. It is preloaded into each of them, and notes every path
 * and variable that they ask the C library for, found or not. events.h has the format.
 *
 * It also lets a queued job compile its frozen sources: a file that has a copy is read there. */
#include "build/watch/events.h"

#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <link.h>
#include <stdarg.h>
#include <stdbool.h>
#include <stdio.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

/* Defines the C library's function `name`, under a C name that clashes with no header. */
#define REPLACE(Result, name, parameters)            \
    Result watched_##name parameters __asm__(#name); \
    Result watched_##name parameters
#define ALIAS(name, original)                                           \
    extern __typeof__(watched_##original) watched_##name __asm__(#name) \
        __attribute__((alias(#original)))

/* Declares `next`, the function that was replaced. */
#define FIND_NEXT(name)               \
    __typeof__(watched_##name) *next; \
    *(void **)&next = dlsym(RTLD_NEXT, #name)

typedef char Path[2 * PATH_MAX];

static const char *find_variable(const char *name) {
    size_t length = strlen(name);
    for (char **entry = environ; entry && *entry; entry++)
        if (strncmp(*entry, name, length) == 0 && (*entry)[length] == '=')
            return *entry + length + 1;
    return NULL;
}

/* The log is opened each time, since a tool may close descriptors that it does not know. */
static void note(Event event, const char *text) {
    const char *log = find_variable(WATCH_LOG);
    Path record;
    int length = snprintf(record, sizeof record, "%c%s", event, text);
    if (!log || length >= (int)sizeof record)
        return;
    int error = errno;
    long descriptor = syscall(SYS_openat, AT_FDCWD, log, O_WRONLY | O_APPEND | O_CLOEXEC);
    syscall(SYS_write, descriptor, record, length + 1);
    syscall(SYS_close, descriptor);
    errno = error;
}

static bool make_absolute(int folder, const char *path, Path absolute) {
    char start[PATH_MAX] = "", link[32];
    if (*path != '/' && folder == AT_FDCWD && !getcwd(start, sizeof start))
        return false;
    if (*path != '/' && folder != AT_FDCWD) {
        snprintf(link, sizeof link, "/proc/self/fd/%d", folder);
        if (readlink(link, start, sizeof start - 1) < 0)
            return false;
    }
    return snprintf(absolute, sizeof(Path), "%s%s%s", start, *start ? "/" : "", path) <
           (int)sizeof(Path);
}

static bool exists(const char *path) {
    return syscall(SYS_faccessat, AT_FDCWD, path, F_OK) == 0;
}

/* A folder's copy has only some of its files, so it stands in only for a folder that is gone. */
static bool find_frozen(const char *absolute, Path copy) {
    const char *root = find_variable(WATCH_FROZEN);
    if (!root || snprintf(copy, sizeof(Path), "%s%s/.", root, absolute) >= (int)sizeof(Path))
        return false;
    bool is_folder = exists(copy);
    copy[strlen(copy) - strlen("/.")] = '\0';
    return is_folder ? !exists(absolute) : exists(copy);
}

/* Notes a path, and returns the one to use in its place, which may be in `room`. */
static const char *watch(Event event, int folder, const char *path, Path room) {
    Path absolute;
    int error = errno;
    if (path && *path && make_absolute(folder, path, absolute)) {
        note(event, absolute);
        if (event != EVENT_WROTE && find_frozen(absolute, room))
            path = room;
    }
    errno = error;
    return path;
}

static int open_watched(int folder, const char *path, int flags, va_list rest) {
    Path room;
    bool creates = (flags & O_CREAT) || (flags & O_TMPFILE) == O_TMPFILE;
    int mode = creates ? va_arg(rest, int) : 0;
    Event event = (flags & O_ACCMODE) == O_RDONLY ? EVENT_READ : EVENT_WROTE;
    return (int)syscall(SYS_openat, folder, watch(event, folder, path, room), flags, mode);
}

REPLACE(int, open, (const char *path, int flags, ...)) {
    va_list rest;
    va_start(rest, flags);
    int descriptor = open_watched(AT_FDCWD, path, flags, rest);
    va_end(rest);
    return descriptor;
}
ALIAS(open64, open);
ALIAS(__open_2, open);
ALIAS(__open64_2, open);

REPLACE(int, openat, (int folder, const char *path, int flags, ...)) {
    va_list rest;
    va_start(rest, flags);
    int descriptor = open_watched(folder, path, flags, rest);
    va_end(rest);
    return descriptor;
}
ALIAS(openat64, openat);
ALIAS(__openat_2, openat);
ALIAS(__openat64_2, openat);

REPLACE(FILE *, fopen, (const char *path, const char *mode)) {
    FIND_NEXT(fopen);
    Path room;
    Event event = strpbrk(mode, "wa+") ? EVENT_WROTE : EVENT_READ;
    return next(watch(event, AT_FDCWD, path, room), mode);
}
ALIAS(fopen64, fopen);

REPLACE(int, fstatat, (int folder, const char *path, void *status, int flags)) {
    Path room;
    path = watch(EVENT_LOOKED, folder, path, room);
    return (int)syscall(SYS_newfstatat, folder, path, status, flags);
}
ALIAS(fstatat64, fstatat);

REPLACE(int, stat, (const char *path, void *status)) {
    return watched_fstatat(AT_FDCWD, path, status, 0);
}
ALIAS(stat64, stat);

REPLACE(int, lstat, (const char *path, void *status)) {
    return watched_fstatat(AT_FDCWD, path, status, AT_SYMLINK_NOFOLLOW);
}
ALIAS(lstat64, lstat);

/* What `stat` is in a program built against glibc 2.32 or older, as CUDA's tools are. */
REPLACE(int, __xstat, (int version, const char *path, void *status)) {
    return watched_fstatat(AT_FDCWD, path, status, 0);
}
ALIAS(__xstat64, __xstat);

REPLACE(int, statx, (int folder, const char *path, int flags, unsigned mask, void *status)) {
    Path room;
    path = watch(EVENT_LOOKED, folder, path, room);
    return (int)syscall(SYS_statx, folder, path, flags, mask, status);
}

REPLACE(int, faccessat, (int folder, const char *path, int mode, int flags)) {
    FIND_NEXT(faccessat);
    Path room;
    return next(folder, watch(EVENT_LOOKED, folder, path, room), mode, flags);
}

REPLACE(int, access, (const char *path, int mode)) {
    return watched_faccessat(AT_FDCWD, path, mode, 0);
}
ALIAS(eaccess, access);

/* A compiler may open a header by its real path, and never by the links that lead there. */
REPLACE(char *, realpath, (const char *path, char *resolved)) {
    FIND_NEXT(realpath);
    Path room;
    watch(EVENT_LOOKED, AT_FDCWD, path, room);
    return next(path, resolved);
}

REPLACE(void *, opendir, (const char *path)) {
    FIND_NEXT(opendir);
    Path room;
    return next(watch(EVENT_LISTED, AT_FDCWD, path, room));
}

REPLACE(int, rename, (const char *from, const char *to)) {
    FIND_NEXT(rename);
    Path room;
    watch(EVENT_WROTE, AT_FDCWD, to, room);
    return next(from, to);
}

REPLACE(char *, getenv, (const char *name)) {
    note(EVENT_ASKED, name);
    return (char *)find_variable(name);
}

static int note_library(struct dl_phdr_info *library, size_t size, void *data) {
    Path room;
    if (strchr(library->dlpi_name, '/'))
        watch(EVENT_LOADED, AT_FDCWD, library->dlpi_name, room);
    return 0;
}

/* At the end too, for the plug-ins that it has loaded by then. */
__attribute__((constructor, destructor)) static void note_program(void) {
    char program[PATH_MAX] = "";
    if (readlink("/proc/self/exe", program, sizeof program - 1) > 0)
        note(EVENT_RAN, program);
    dl_iterate_phdr(note_library, NULL);
}
