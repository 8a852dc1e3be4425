/* A source is a stack of layers: the file, perhaps a decompressor, perhaps an archive's reader.
 * ISA-L reads gzip, because it is the fastest and libarchive does not check gzip's CRC. */
#include "matrix/source.h"

#include <archive.h>
#include <archive_entry.h>
#include <errno.h>
#include <fcntl.h>
#include <isa-l/igzip_lib.h>
#include <math.h>
#include <sys/stat.h>
#include <unistd.h>

enum { BUFFER_BYTES = 1 << 17, TAR_MAGIC_AT = 257, DEFLATE_BEST_RATIO = 1032 };

/* No matrix is packed so tightly, past so many bytes. A file that is would keep us for hours. */
enum { MOST_RATIO = 500, FREE_BYTES = 256 << 20 };

struct Source {
    /* Returns some bytes, 0 at the end, or -1. */
    ssize_t (*fill)(Source *source, char *buffer, size_t size, GError **error);
    Source *below;
    char *buffer; /* bytes from below */
    GError *error_below;
    double most_bytes, filled_bytes;
    bool compressed;

    char head[512]; /* the first bytes, read ahead to tell the format */
    size_t head_length, head_used;

    int descriptor;
    struct inflate_state *inflater;
    struct archive *archive;
};

void source_free(Source *source) {
    for (Source *below; source; source = below) {
        below = source->below;
        if (!below)
            close(source->descriptor);
        archive_read_free(source->archive);
        g_clear_error(&source->error_below);
        g_free(source->inflater);
        g_free(source->buffer);
        g_free(source);
    }
}

ssize_t source_read(Source *source, char *buffer, size_t size, GError **error) {
    size_t done = MIN(size, source->head_length - source->head_used);
    memmove(buffer, source->head + source->head_used, done);
    source->head_used += done;
    for (ssize_t got = 1; got && done < size; done += got) {
        if ((got = source->fill(source, buffer + done, size - done, error)) < 0)
            return -1;
        source->filled_bytes += (double)got;
    }
    if (source->compressed &&
        source->filled_bytes > FREE_BYTES + MOST_RATIO * source->below->filled_bytes) {
        error_set(error, ERROR_FAILED, "it unpacks to over %d times its size, which no matrix does",
                  MOST_RATIO);
        return -1;
    }
    return (ssize_t)done;
}

char *source_start(const Source *source) {
    return g_strndup(source->head, source->head_length);
}

bool source_verify(Source *source, GError **error) {
    while (source && !source->compressed)
        source = source->below;
    char buffer[1 << 16];
    ssize_t got = source != NULL;
    while (got > 0)
        got = source_read(source, buffer, sizeof buffer, error);
    return got == 0;
}

double source_most_bytes(const Source *source) {
    return source->most_bytes;
}

static ssize_t damaged(GError **error, const char *cause) {
    error_set(error, ERROR_FAILED, "the file is damaged (%s); download or copy it again", cause);
    return -1;
}

static ssize_t fill_from_file(Source *source, char *buffer, size_t size, GError **error) {
    ssize_t got = read(source->descriptor, buffer, size);
    if (got < 0)
        error_set(error, ERROR_FAILED, "%s", g_strerror(errno));
    return got;
}

static ssize_t fill_from_gzip(Source *source, char *buffer, size_t size, GError **error) {
    struct inflate_state *state = source->inflater;
    state->next_out = (uint8_t *)buffer;
    state->avail_out = (uint32_t)size;
    while (state->avail_out == size) {
        if (!state->avail_in) {
            ssize_t got = source_read(source->below, source->buffer, BUFFER_BYTES, error);
            if (got < 0)
                return -1;
            state->next_in = (uint8_t *)source->buffer;
            state->avail_in = (uint32_t)got;
        }
        bool starved = !state->avail_in;
        if (state->block_state == ISAL_BLOCK_FINISH) {
            if (starved || *state->next_in != 0x1f) /* else another member follows */
                return 0;
            isal_inflate_reset(state);
        }
        int status = isal_inflate(state);
        if (status != ISAL_DECOMP_OK)
            return damaged(error, status == ISAL_INCORRECT_CHECKSUM ? "its checksum does not match"
                                                                    : "it is not valid gzip data");
        if (starved && state->avail_out == size && state->block_state != ISAL_BLOCK_FINISH)
            return damaged(error, "it is cut short");
    }
    return (ssize_t)(size - state->avail_out);
}

static la_ssize_t feed_archive(struct archive *archive, void *data, const void **buffer) {
    Source *source = data;
    *buffer = source->buffer;
    if (source->error_below)
        return -1;
    return source_read(source->below, source->buffer, BUFFER_BYTES, &source->error_below);
}

/* Returns false. */
static bool archive_failed(Source *source, GError **error) {
    const char *cause = archive_error_string(source->archive);
    if (source->error_below)
        g_propagate_error(error, g_error_copy(source->error_below));
    else
        damaged(error, cause ? cause : "it is cut short, or its checksum does not match");
    return false;
}

static ssize_t fill_from_archive(Source *source, char *buffer, size_t size, GError **error) {
    ssize_t got = archive_read_data(source->archive, buffer, size);
    if (got >= 0)
        return got;
    archive_failed(source, error);
    return -1;
}

static Source *push_layer(Source **top) {
    Source *layer = g_new0(Source, 1);
    layer->below = *top;
    layer->buffer = g_malloc(BUFFER_BYTES);
    layer->most_bytes = INFINITY;
    return *top = layer;
}

static bool read_head(Source *source, GError **error) {
    ssize_t got = source_read(source, source->head, sizeof source->head, error);
    source->head_length = MAX(got, 0);
    return got >= 0;
}

static bool has_magic(const Source *source, size_t at, const char *magic) {
    return memcmp(source->head + at, magic, strlen(magic)) == 0;
}

typedef int Support(struct archive *archive);

/* `filter` is NULL for an archive of files. */
static bool open_archive(Source *layer, Support *format, Support *filter, GError **error) {
    layer->fill = fill_from_archive;
    layer->archive = archive_read_new();
    format(layer->archive);
    if (filter)
        filter(layer->archive);
    struct archive_entry *entry;
    if (archive_read_open(layer->archive, layer, NULL, feed_archive, NULL) != ARCHIVE_OK ||
        (filter && archive_read_next_header(layer->archive, &entry) != ARCHIVE_OK))
        return archive_failed(layer, error);
    return true;
}

static Support *filter_for(const Source *source) {
    if (has_magic(source, 0, "\3757zXZ"))
        return archive_read_support_filter_xz;
    if (has_magic(source, 0, "BZh"))
        return archive_read_support_filter_bzip2;
    if (has_magic(source, 0, "\x28\xb5\x2f\xfd") || has_magic(source, 1, "\x2a\x4d\x18"))
        return archive_read_support_filter_zstd;
    return NULL;
}

static Support *format_for(const Source *source) {
    if (has_magic(source, 0, "PK\3\4"))
        return archive_read_support_format_zip_streamable;
    return has_magic(source, TAR_MAGIC_AT, "ustar") ? archive_read_support_format_tar : NULL;
}

static bool push_decompressor(Source **top, GError **error) {
    bool gzip = has_magic(*top, 0, "\x1f\x8b");
    Support *filter = filter_for(*top);
    if (!gzip && !filter)
        return true;
    Source *layer = push_layer(top);
    layer->compressed = true;
    if (gzip) {
        layer->fill = fill_from_gzip;
        layer->most_bytes = layer->below->most_bytes * DEFLATE_BEST_RATIO;
        layer->inflater = g_new0(struct inflate_state, 1);
        isal_inflate_init(layer->inflater);
        layer->inflater->crc_flag = ISAL_GZIP;
    }
    return (gzip || open_archive(layer, archive_read_support_format_raw, filter, error)) &&
           read_head(layer, error);
}

/* The collection's bundles hold NAME/NAME.mtx beside companions such as NAME/NAME_b.mtx. */
static bool is_main_member(const char *member) {
    g_autofree char *folder = g_path_get_dirname(member);
    g_autofree char *name = g_path_get_basename(folder);
    g_autofree char *ending = g_strdup_printf("/%s.mtx", name);
    return g_str_has_suffix(member, ending);
}

static bool is_matrix_member(const char *member) {
    return member && g_regex_match_simple("(^|/)(?!\\._)[^/]*\\.(mtx|smtx|edges|el)$", member,
                                          G_REGEX_RAW | G_REGEX_CASELESS, 0);
}

/* Moves to the member called `wanted` or, without one, to the main member. Where that is absent and
 * there is just one matrix, fails with its name in *only. */
static bool push_archive_reader(Source **top, const char *wanted, char **only, GError **error) {
    Support *format = format_for(*top);
    if (!format)
        return true;
    Source *layer = push_layer(top);
    layer->compressed = format != archive_read_support_format_tar;
    if (!open_archive(layer, format, NULL, error))
        return false;
    g_autofree char *last = NULL;
    struct archive_entry *entry;
    int status, matrices = 0;
    while ((status = archive_read_next_header(layer->archive, &entry)) == ARCHIVE_OK ||
           status == ARCHIVE_WARN) {
        const char *member = archive_entry_pathname(entry);
        if (!is_matrix_member(member))
            continue;
        /* A zip that was written as a stream gives a member's size only after it. */
        layer->most_bytes =
            archive_entry_size(entry) ? (double)archive_entry_size(entry) : INFINITY;
        if (wanted ? same(member, wanted) : is_main_member(member))
            return read_head(layer, error);
        g_free(last);
        last = g_strdup(member);
        matrices++;
    }
    if (status != ARCHIVE_EOF)
        return archive_failed(layer, error);
    if (matrices == 1 && only)
        *only = g_steal_pointer(&last);
    return fail(error, "the archive holds %d matrix files and no NAME/NAME.mtx; %s", matrices,
                matrices ? "unpack it and name the one you mean"
                         : "of the collection's bundles, take the Matrix Market one");
}

static Source *open_member(const char *path, const char *wanted, char **only, GError **error) {
    int descriptor = open(path, O_RDONLY | O_CLOEXEC);
    struct stat file;
    if (descriptor < 0) {
        error_set(error, ERROR_FAILED, "%s", g_strerror(errno));
        return NULL;
    }
    g_autoptr(Source) top = NULL;
    push_layer(&top)->fill = fill_from_file;
    top->descriptor = descriptor;
    if (fstat(descriptor, &file) == 0 && S_ISREG(file.st_mode))
        top->most_bytes = (double)file.st_size;
    if (!read_head(top, error) || !push_decompressor(&top, error) ||
        !push_archive_reader(&top, wanted, only, error))
        return NULL;
    return g_steal_pointer(&top);
}

Source *source_open(const char *path, GError **error) {
    g_autofree char *only = NULL;
    Source *source = open_member(path, NULL, &only, error);
    if (source || !only)
        return source;
    g_clear_error(error);
    return open_member(path, only, NULL, error);
}
