#include "journal/writer.h"

#include "base/digest.h"
#include "base/files.h"
#include "base/text.h"
#include "journal/journal.h"

#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

enum { SYNC_SECONDS = 5 };

struct Writer {
    char *folder, *path;
    int lock, log;
    int64_t time;
    double synced;
};

void writer_close(Writer *writer) {
    if (writer->log >= 0) {
        fdatasync(writer->log);
        close(writer->log);
    }
    if (writer->lock >= 0)
        close(writer->lock);
    g_free(writer->folder);
    g_free(writer->path);
    g_free(writer);
}

Writer *writer_open(const char *folder, const char *shard, GError **error) {
    g_autoptr(Writer) writer = g_new(Writer, 1);
    *writer = (Writer){.folder = g_strdup(folder), .lock = -1, .log = -1, .synced = seconds_now()};
    g_autofree char *inside = g_build_filename(folder, "journal", NULL);
    g_autofree char *name = g_strdelimit(g_strdup_printf("lock-%s", shard), "/", '-');
    g_autofree char *path = g_build_filename(inside, name, NULL);
    if (!make_folder(inside, error))
        return NULL;
    if ((writer->lock = open(path, O_RDWR | O_CREAT | O_CLOEXEC, 0666)) < 0) {
        error_set(error, ERROR_FAILED, "cannot write %s: %s", path, g_strerror(errno));
        return NULL;
    }
    /* The lock ends with the process, however that ends. A file system without locks gives another
     * error; there a second run only repeats work. */
    if (fcntl(writer->lock, F_SETLK, &(struct flock){.l_type = F_WRLCK}) != 0 &&
        (errno == EAGAIN || errno == EACCES)) {
        g_autofree char *doing =
            *shard == '0' ? g_strdup("submitting") : g_strconcat("running shard ", shard, NULL);
        error_set(error, ERROR_USAGE,
                  "another ksweep is already %s in %s; wait for it, or choose another --out", doing,
                  folder);
        return NULL;
    }
    return g_steal_pointer(&writer);
}

bool writer_begin(Writer *writer, const GString *plan, json_t *session, int64_t newest,
                  GError **error) {
    Digest digest = digest_bytes(plan->str, plan->len), stored = {""};
    g_autofree char *plan_path = journal_plan_path(writer->folder, digest.text);
    digest_file(plan_path, &stored, NULL);
    if (!same(stored.text, digest.text) && !write_file(plan_path, plan->str, plan->len, error))
        return false;
    writer->time = MAX(newest, g_get_real_time());
    g_autofree char *host = text_slug(g_get_host_name());
    writer->path = g_strdup_printf("%s/journal/log-%ld-%s-%d.jsonl", writer->folder, writer->time,
                                   host, getpid());
    if ((writer->log =
             open(writer->path, O_WRONLY | O_CREAT | O_EXCL | O_APPEND | O_CLOEXEC, 0666)) < 0)
        return fail(error, "cannot write %s: %s", writer->path, g_strerror(errno));
    put_number(session, "format", JOURNAL_FORMAT);
    put_text(session, "plan", digest.text);
    return writer_append(writer, "session", session, error);
}

bool writer_append(Writer *writer, const char *type, json_t *record, GError **error) {
    writer->time = MAX(writer->time + 1, g_get_real_time());
    g_autoptr(json_t) stamped =
        json_pack("{ss sI}", "type", type, "time", (json_int_t)writer->time);
    json_object_update(stamped, record);
    g_autoptr(GString) line = g_string_new(NULL);
    json_append_line(line, stamped);
    bool sync = seconds_now() > writer->synced + SYNC_SECONDS;
    if (!write_all(writer->log, line->str, line->len) || (sync && fdatasync(writer->log) != 0))
        return fail(error,
                    "cannot write %s: %s; what is finished is kept, and the same command goes on "
                    "from there",
                    writer->path, g_strerror(errno));
    writer->synced = sync ? seconds_now() : writer->synced;
    return true;
}

GPtrArray *writer_running_shards(const char *folder) {
    g_autofree char *inside = g_build_filename(folder, "journal", NULL);
    g_autoptr(GPtrArray) locks = list_folder(inside, "lock-*");
    GPtrArray *shards = g_ptr_array_new_with_free_func(g_free);
    FOR_EACH(const char, path, locks) {
        struct flock lock = {.l_type = F_WRLCK};
        int descriptor = open(path, O_RDONLY | O_CLOEXEC);
        if (descriptor >= 0 && fcntl(descriptor, F_GETLK, &lock) == 0 && lock.l_type != F_UNLCK)
            g_ptr_array_add(
                shards, g_strdelimit(g_strdup(strrchr(path, '/') + strlen("/lock-")), "-", '/'));
        if (descriptor >= 0)
            close(descriptor);
    }
    return shards;
}
