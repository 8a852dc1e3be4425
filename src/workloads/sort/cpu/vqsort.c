/* Highway's vectorised quicksort, which has one thread. The library is loaded when the kernel is
 * prepared, so it can be installed after ksweep is. */
#include "workloads/sort/cpu/highway.h"
#include "workloads/sort/cpu/records.h"

#include <dlfcn.h>
#include <stdio.h>

typedef struct {
    void (*sort)(void *keys, size_t count); /* its third argument is an empty struct */
    void *records;
} Highway;

/* The C++ name of the overload of hwy::VQSort for this problem. */
static void name_function(char *name, size_t room, const ksweep_sort *p) {
    static const char *const types[][2] = {[KSWEEP_KEYS_FLOATING] = {"f", "d"},
                                           [KSWEEP_KEYS_UNSIGNED] = {"j", "m"},
                                           [KSWEEP_KEYS_SIGNED] = {"i", "l"}};
    const char *type = types[p->key_kind][sizeof(Key) == sizeof(uint64_t)];
    const char *order = p->descending ? "14SortDescending" : "13SortAscending";
    if (p->payload_bytes) {
        type = records_are_narrow(p) ? "NS_6K32V32E" : "NS_6K64V64E";
        order = "13SortAscending";
    }
    snprintf(name, room, "_ZN3hwy6VQSortEP%smNS_%sE", type, order);
}

void ksweep_prepare(ksweep_context *context, const ksweep_sort *p) {
    Highway *highway = ksweep_state(context, sizeof *highway);
    void *library = dlopen(HIGHWAY_LIBRARY, RTLD_NOW | RTLD_NODELETE);
    if (!library)
        ksweep_skip(context, "Highway is not installed: %s", dlerror());
    char name[64];
    name_function(name, sizeof name, p);
    *(void **)&highway->sort = dlsym(library, name);
    if (!highway->sort)
        ksweep_skip(context, "the " HIGHWAY_LIBRARY " that was found is older than Highway 1.1");
    highway->records = records_allocate(context, p);
}

/* Its networks take the lesser and the greater of two keys, and of -0 and +0 those are the same. So
 * where the output has zeros, they get their signs again. */
static void mend_zeros(const ksweep_sort *p) {
    const Order order = order_of(p->key_kind, p->descending);
    const Key *in = (const Key *)p->in;
    Key *out = (Key *)p->out;
    int64_t first = 0;
    for (int64_t left = p->count; left > 1; left -= left / 2) {
        const bool before_zeros = encode_key(out[first + left / 2 - 1], order) < -1;
        first += before_zeros ? left / 2 : 0;
    }
    if (out[first] & GREATEST_KEY)
        return;
    for (int64_t i = 0; i < p->count; i++)
        if (!(in[i] & GREATEST_KEY))
            out[first++] = in[i];
}

void ksweep_run(ksweep_context *context, const ksweep_sort *p) {
    const Highway *highway = context->state;
    for_pieces(pack_piece, p, highway->records, 1);
    highway->sort(p->payload_bytes ? highway->records : p->out, p->count);
    if (p->payload_bytes)
        for_pieces(unpack_piece, p, highway->records, 1);
    else if (p->key_kind == KSWEEP_KEYS_FLOATING)
        mend_zeros(p);
}
