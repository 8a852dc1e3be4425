#include "base/codec.h"

#include <math.h>

#define FIELD(Type, value, offset) (*(Type *)((char *)(value) + (offset)))

static json_t *encode_number(const void *value) {
    return json_real(*(const double *)value);
}

static void decode_number(const json_t *json, void *value) {
    *(double *)value = json_number_value(json);
}

const Layout number_layout = {sizeof(double), .encode = encode_number, .decode = decode_number};

static json_t *encode(const Layout *layout, const void *value, bool with_incidental);

static json_t *encode_list(const Member *member, const void *value, bool with_incidental) {
    const char *items = FIELD(const char *const, value, member->offset);
    size_t count = FIELD(const size_t, value, member->count_offset);
    json_t *list = count ? json_array() : NULL;
    for (size_t i = 0; i < count; i++) {
        const char *item = items + i * member->layout->size;
        json_array_append_new(list, encode(member->layout, item, with_incidental));
    }
    return list;
}

/* Takes the value, which may be NULL. */
static void put_unless_empty(json_t *object, const char *key, json_t *value) {
    if (value && !(json_is_object(value) && !json_object_size(value)))
        json_object_set(object, key, value);
    json_decref(value);
}

static void encode_member(const Member *member, const void *value, bool with_incidental,
                          json_t *object) {
    const void *field = (const char *)value + member->offset;
    switch (member->kind) {
    case MEMBER_TEXT:
        put_text(object, member->key, *(const char *const *)field);
        break;
    case MEMBER_NUMBER:
        put_number(object, member->key, *(const double *)field);
        break;
    case MEMBER_INTEGER:
        if (*(const int64_t *)field)
            json_object_set_new(object, member->key, json_integer(*(const int64_t *)field));
        break;
    case MEMBER_TRUTH:
        if (*(const bool *)field)
            json_object_set_new(object, member->key, json_true());
        break;
    case MEMBER_WORD:
        if (*(const int *)field >= 0)
            put_text(object, member->key, member->words[*(const int *)field]);
        break;
    case MEMBER_JSON:
        put_unless_empty(object, member->key, json_incref(*(json_t *const *)field));
        break;
    case MEMBER_STRUCT:
        put_unless_empty(object, member->key, encode(member->layout, field, with_incidental));
        break;
    case MEMBER_LIST:
        put_unless_empty(object, member->key, encode_list(member, value, with_incidental));
        break;
    }
}

static json_t *encode(const Layout *layout, const void *value, bool with_incidental) {
    if (layout->encode)
        return layout->encode(value);
    json_t *object = json_object();
    for (const Member *member = layout->members; member->key; member++)
        if (with_incidental || !member->incidental)
            encode_member(member, value, with_incidental, object);
    return object;
}

json_t *codec_encode(const Layout *layout, const void *value) {
    return encode(layout, value, true);
}

Digest codec_digest(const Layout *layout, const void *value) {
    g_autoptr(json_t) json = encode(layout, value, false);
    return digest_json(json);
}

static int index_of_word(const char *const *words, const char *word) {
    for (int i = 0; words[i]; i++)
        if (same(words[i], word))
            return i;
    return -1;
}

static void decode_list(const Member *member, const json_t *list, void *value) {
    size_t count = json_array_size(list), size = member->layout->size;
    char *items = g_malloc_n(count, size);
    for (size_t i = 0; i < count; i++)
        codec_decode(member->layout, json_array_get(list, i), items + i * size);
    FIELD(char *, value, member->offset) = items;
    FIELD(size_t, value, member->count_offset) = count;
}

static void decode_member(const Member *member, json_t *json, void *value) {
    static const char *empty;
    void *field = (char *)value + member->offset;
    switch (member->kind) {
    case MEMBER_TEXT:
        if (!empty)
            empty = intern("");
        *(const char **)field = json_is_string(json) ? intern(json_string_value(json)) : empty;
        break;
    case MEMBER_NUMBER:
        *(double *)field = json_is_number(json) ? json_number_value(json) : NAN;
        break;
    case MEMBER_INTEGER:
        *(int64_t *)field = json_integer_value(json);
        break;
    case MEMBER_TRUTH:
        *(bool *)field = json_is_true(json);
        break;
    case MEMBER_WORD:
        *(int *)field = index_of_word(member->words, json_string_value(json));
        break;
    case MEMBER_JSON:
        *(json_t **)field = json_incref(json);
        break;
    case MEMBER_STRUCT:
        codec_decode(member->layout, json, field);
        break;
    case MEMBER_LIST:
        decode_list(member, json, value);
        break;
    }
}

void codec_decode(const Layout *layout, const json_t *json, void *value) {
    memset(value, 0, layout->size);
    if (layout->decode) {
        layout->decode(json, value);
        return;
    }
    for (const Member *member = layout->members; member->key; member++)
        decode_member(member, json_object_get(json, member->key), value);
}

static void clear_list(const Member *member, void *value) {
    char *items = FIELD(char *, value, member->offset);
    for (size_t i = 0; items && i < FIELD(size_t, value, member->count_offset); i++)
        codec_clear(member->layout, items + i * member->layout->size);
    g_free(items);
    FIELD(char *, value, member->offset) = NULL;
    FIELD(size_t, value, member->count_offset) = 0;
}

void codec_clear(const Layout *layout, void *value) {
    if (layout->clear)
        layout->clear(value);
    for (const Member *member = layout->members; member && member->key; member++) {
        void *field = (char *)value + member->offset;
        if (member->kind == MEMBER_JSON)
            json_decref(g_steal_pointer((json_t **)field));
        else if (member->kind == MEMBER_STRUCT)
            codec_clear(member->layout, field);
        else if (member->kind == MEMBER_LIST)
            clear_list(member, value);
    }
}
