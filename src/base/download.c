#include "base/download.h"

#include "base/digest.h"
#include "base/files.h"
#include "base/process.h"
#include "base/text.h"

#include <errno.h>
#include <fcntl.h>
#include <math.h>
#include <stdio.h>
#include <sys/file.h>
#include <unistd.h>

enum { ATTEMPTS = 4, MOST_ATTEMPTS = 100, LONGEST_WAIT = 300 };
static const double FIRST_PAUSE = 0.25;

/* A server or proxy may answer 200 with a page of apologies, which must not stay in the cache. */
static bool check_not_a_page(int descriptor, GError **error) {
    char start[64] = "";
    if (pread(descriptor, start, sizeof start - 1, 0) <= 0 || *g_strchug(start) == '<')
        return fail(error, "the server sent a web page or nothing, not the file");
    return true;
}

static bool attempt(Transfer *transfer, const Download *wanted, int descriptor, const char *written,
                    Setback *setback, GError **error) {
    if (!transfer(wanted, descriptor, setback, error))
        return false;
    setback->spoils_part = !check_not_a_page(descriptor, error) || !wanted->verify(written, error);
    return !setback->spoils_part;
}

static void pause_for(double seconds) {
    for (double end = seconds_now() + seconds; seconds_now() < end && !stop_signal();)
        g_usleep(50000);
}

/* An attempt that has brought the file further does not count as a failure. */
static bool transfer_with_retries(const Download *wanted, int descriptor, const char *written,
                                  GError **error) {
    Transfer *transfer;
    *(void **)&transfer = module_symbol("curl", "curl_transfer", error);
    int64_t furthest = file_bytes(written);
    for (int attempts = 1, failures = 0; transfer; attempts++) {
        g_autoptr(GError) failure = NULL;
        Setback setback = {0};
        if (attempt(transfer, wanted, descriptor, written, &setback, &failure))
            return true;
        if (setback.spoils_part && ftruncate(descriptor, 0) != 0)
            return fail(error, "%s", g_strerror(errno));
        failures += file_bytes(written) <= furthest;
        furthest = MAX(furthest, file_bytes(written));
        if (setback.wait_seconds > LONGEST_WAIT)
            return fail(error, "%s; the server asks to try again in %s", failure->message,
                        text_duration(setback.wait_seconds).text);
        if (failures == ATTEMPTS || attempts == MOST_ATTEMPTS || setback.is_final || stop_signal())
            return fail(error, "%s", failure->message);
        pause_for(fmax(setback.wait_seconds, FIRST_PAUSE * pow(4, MAX(failures - 1, 0))));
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

static bool fetch_into(const Download *wanted, int descriptor, const char *written,
                       GError **error) {
    if (descriptor < 0)
        return fail(error, "%s: %s", written, g_strerror(errno));
    if (!transfer_with_retries(wanted, descriptor, written, error) ||
        !note_digest(written, wanted->path, error))
        return false;
    return (fsync(descriptor) == 0 && rename(written, wanted->path) == 0) ||
           fail(error, "%s: %s", wanted->path, g_strerror(errno));
}

static bool wait_for_lock(int descriptor) {
    while (flock(descriptor, LOCK_EX | LOCK_NB) != 0) {
        if (errno != EWOULDBLOCK || stop_signal())
            return false;
        g_usleep(50000);
    }
    return true;
}

bool download(const Download *wanted, GError **error) {
    const char *path = wanted->path;
    g_autofree char *folder = g_path_get_dirname(path);
    g_autofree char *partial = g_strconcat(path, ".part", NULL);
    g_autofree char *own = g_strdup_printf("%s.%s.%d.part", path, g_get_host_name(), getpid());
    if (download_is_there(path))
        return true;
    if (!make_folder(folder, error))
        return false;
    const int flags = O_RDWR | O_CREAT | O_APPEND | O_CLOEXEC;
    int descriptor = open(partial, flags, 0666);
    const bool locked = wait_for_lock(descriptor);
    /* Without a lock, as on some cluster file systems, each process fetches a file of its own. */
    const char *written = locked ? partial : own;
    if (!locked) {
        close(descriptor);
        descriptor = open(own, flags, 0666);
    }
    bool fetched = download_is_there(path) || fetch_into(wanted, descriptor, written, error);
    /* After a failure the locked file stays, since others may be waiting on it. */
    if (fetched || !locked)
        unlink(written);
    close(descriptor);
    g_autofree char *shown = url_without_secrets(wanted->url);
    return fetched || fail_within(error, "cannot download %s: ", shown);
}

char *url_without_secrets(const char *text) {
    g_autoptr(GRegex) login = g_regex_new("://[^/\\s\"]*@", G_REGEX_RAW, 0, NULL);
    return g_regex_replace_literal(login, text, -1, 0, "://", 0, NULL);
}
