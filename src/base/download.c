#include "base/download.h"

#include "base/digest.h"
#include "base/files.h"
#include "base/process.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/file.h>
#include <unistd.h>

enum { ATTEMPTS = 4, FIRST_PAUSE_US = 250000 };

/* A server or proxy may answer 200 with a page of apologies, which must not stay in the cache. */
static bool check_not_a_page(int descriptor, GError **error) {
    char start[64] = "";
    if (pread(descriptor, start, sizeof start - 1, 0) <= 0 || *g_strchug(start) == '<')
        return fail(error, "the server sent a web page or nothing, not the file");
    return true;
}

static bool transfer_with_retries(const char *url, int descriptor, DownloadProgress progress,
                                  void *data, GError **error) {
    Transfer *transfer;
    *(void **)&transfer = module_symbol("curl", "curl_transfer", error);
    for (int attempt = 1; transfer; attempt++) {
        g_autoptr(GError) failure = NULL;
        if (ftruncate(descriptor, 0) != 0)
            return fail(error, "%s", g_strerror(errno));
        if (transfer(url, descriptor, progress, data, &failure) &&
            check_not_a_page(descriptor, &failure))
            return true;
        if (attempt == ATTEMPTS || failure->code == ERROR_SKIPPED || stop_signal())
            return fail(error, "%s", failure->message);
        g_usleep((gulong)FIRST_PAUSE_US << 2 * (attempt - 1));
    }
    return false;
}

static char *digest_path_of(const char *path) {
    return g_strconcat(path, ".xxh128", NULL);
}

static bool note_digest(const char *written, const char *path, GError **error) {
    g_autofree char *digest_path = digest_path_of(path);
    Digest digest;
    return digest_file(written, &digest, error) &&
           write_file(digest_path, digest.text, strlen(digest.text), error);
}

bool download_is_there(const char *path) {
    g_autofree char *digest_path = digest_path_of(path);
    g_autofree char *noted = NULL;
    Digest digest;
    if (!g_file_test(path, G_FILE_TEST_EXISTS))
        return false;
    if (!g_file_get_contents(digest_path, &noted, NULL, NULL) || !digest_file(path, &digest, NULL))
        return true;
    return same(noted, digest.text);
}

bool download(const char *url, const char *path, DownloadProgress progress, void *data,
              GError **error) {
    g_autofree char *folder = g_path_get_dirname(path);
    g_autofree char *partial = g_strconcat(path, ".part", NULL);
    g_autofree char *own = g_strdup_printf("%s.%s.%d.part", path, g_get_host_name(), getpid());
    if (download_is_there(path))
        return true;
    if (!make_folder(folder, error))
        return false;
    const int flags = O_RDWR | O_CREAT | O_APPEND | O_CLOEXEC;
    int descriptor = open(partial, flags, 0666), locked;
    while ((locked = flock(descriptor, LOCK_EX | LOCK_NB)) != 0 && errno == EWOULDBLOCK &&
           !stop_signal())
        g_usleep(50000);
    /* Without a lock, as on some cluster file systems, each process fetches a file of its own. */
    const char *written = locked == 0 ? partial : own;
    if (locked != 0) {
        close(descriptor);
        descriptor = open(own, flags, 0666);
    }
    bool fetched =
        download_is_there(path) ||
        (descriptor < 0 ? fail(error, "%s: %s", written, g_strerror(errno))
                        : transfer_with_retries(url, descriptor, progress, data, error) &&
                              note_digest(written, path, error) &&
                              ((fsync(descriptor) == 0 && rename(written, path) == 0) ||
                               fail(error, "%s: %s", path, g_strerror(errno))));
    /* After a failure the locked file stays, since others may be waiting on it. */
    if (fetched || locked != 0)
        unlink(written);
    close(descriptor);
    g_autofree char *shown = url_without_secrets(url);
    return fetched || fail_within(error, "cannot download %s: ", shown);
}

char *url_without_secrets(const char *text) {
    g_autoptr(GRegex) login = g_regex_new("://[^/\\s\"]*@", G_REGEX_RAW, 0, NULL);
    return g_regex_replace_literal(login, text, -1, 0, "://", 0, NULL);
}
