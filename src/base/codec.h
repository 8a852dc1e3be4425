/* Structs as JSON. A struct's one table of members serves to write it, to read it and to digest it.
 */
#pragma once

#include "base/digest.h"

#include <stddef.h>

/* With what each reads as where it is absent. Members with those values are not written. */
typedef enum {
    MEMBER_TEXT,    /* const char *, interned: "" */
    MEMBER_NUMBER,  /* double: NaN */
    MEMBER_INTEGER, /* int64_t: 0 */
    MEMBER_TRUTH,   /* bool: false */
    MEMBER_WORD,    /* an enum, by its `words`: -1. It is always written */
    MEMBER_JSON,    /* json_t *, a reference of its own: NULL */
    MEMBER_STRUCT,  /* of a `layout` */
    MEMBER_LIST,    /* a pointer to items of a `layout`, with their size_t count: none */
} MemberKind;

typedef struct Layout Layout;

typedef struct {
    const char *key;
    MemberKind kind;
    size_t offset;
    const Layout *layout;
    size_t count_offset;
    const char *const *words; /* ends at NULL */
    bool incidental;          /* a change of it is no reason to measure again */
} Member;

struct Layout {
    size_t size;
    const Member *members; /* end at a NULL key */

    /* In place of members, for a type with a form of its own. The second is also given NULL. */
    json_t *(*encode)(const void *value);
    void (*decode)(const json_t *json, void *value);
    void (*clear)(void *value); /* optional */
};

/* The start of a Member whose key is its field's name. */
#define MEMBER(Type, field, kind) #field, MEMBER_##kind, offsetof(Type, field)
#define LIST_MEMBER(Type, field, count, items) \
    MEMBER(Type, field, LIST), (items), offsetof(Type, count)

extern const Layout number_layout; /* for a list of doubles */

json_t *codec_encode(const Layout *layout, const void *value);

/* Sets every member, and zeroes the rest of the struct. For NULL, all are absent. */
void codec_decode(const Layout *layout, const json_t *json, void *value);

/* Frees the lists and JSON values that a struct holds. */
void codec_clear(const Layout *layout, void *value);

/* Of all members that are not incidental. */
Digest codec_digest(const Layout *layout, const void *value);
