#include "base/base.h"

#include <math.h>
#include <time.h>

void error_set(GError **error, ErrorCode code, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    g_propagate_error(error, g_error_new_valist(g_quark_from_static_string("ksweep"), (int)code,
                                                format, arguments));
    va_end(arguments);
}

bool error_is(const GError *error, ErrorCode code) {
    return g_error_matches(error, g_quark_from_static_string("ksweep"), (int)code);
}

const char *intern(const char *text) {
    static GStringChunk *texts;
    if (!texts)
        texts = g_string_chunk_new(1 << 16);
    return text ? g_string_chunk_insert_const(texts, text) : NULL;
}

const char *member_text(const json_t *object, const char *key) {
    const char *text = json_string_value(json_object_get(object, key));
    return text ? text : "";
}

double member_number(const json_t *object, const char *key) {
    const json_t *value = json_object_get(object, key);
    return json_is_number(value) ? json_number_value(value) : NAN;
}

int64_t member_integer(const json_t *object, const char *key) {
    return json_integer_value(json_object_get(object, key));
}

const char *text_at(const json_t *value, size_t index) {
    if (json_is_array(value))
        return json_string_value(json_array_get(value, index));
    return index == 0 ? json_string_value(value) : NULL;
}

void put_text(json_t *object, const char *key, const char *text) {
    if (!text || !*text)
        return;
    g_autofree char *valid = g_utf8_make_valid(text, -1);
    json_object_set_new(object, key, json_string(valid));
}

void put_number(json_t *object, const char *key, double value) {
    if (!isfinite(value))
        return;
    bool whole = value == floor(value) && fabs(value) < 0x1p53;
    json_object_set_new(object, key, whole ? json_integer((json_int_t)value) : json_real(value));
}

static int append_piece(const char *piece, size_t length, void *text) {
    g_string_append_len(text, piece, (gssize)length);
    return 0;
}

void json_append_line(GString *text, const json_t *value) {
    json_dump_callback(value, append_piece, text, JSON_COMPACT | JSON_REAL_PRECISION(7));
    g_string_append_c(text, '\n');
}

double seconds_on(clockid_t clock) {
    struct timespec now = {0};
    clock_gettime(clock, &now);
    return (double)now.tv_sec + 1e-9 * (double)now.tv_nsec;
}

double seconds_now(void) {
    return seconds_on(CLOCK_MONOTONIC);
}

double seconds_awake(void) {
    const double longest_step = 1.5;
    static double asked, awake;
    double now = seconds_now();
    awake += fmin(now - asked, longest_step);
    asked = now;
    return awake;
}
