/* IPS4o, the in-place parallel super scalar samplesort, with its buffers allocated ahead. It is a
 * library of headers, so it must be installed when ksweep is built. */
#include "workloads/sort/cpu/records.h"

#if __has_include(<ips4o.hpp>)
#include <ips4o.hpp>

#include <functional>
#include <memory>
#include <type_traits>

using FloatingKey = std::conditional_t<sizeof(Key) == sizeof(float), float, double>;
using Sort = std::function<void()>;

struct ByKey {
    template <typename Record> bool operator()(const Record &a, const Record &b) const {
        return a.key < b.key;
    }
};

template <typename T, typename Precedes>
static Sort sort_of(void *array, int64_t count, int threads) {
    using Sorter = decltype(ips4o::parallel::make_sorter<T *>(threads, Precedes()));
    const std::shared_ptr<Sorter> sorter(new Sorter(Precedes(), ips4o::DefaultThreadPool(threads)));
    return [=] { (*sorter)((T *)array, (T *)array + count); };
}

template <typename T> static Sort sort_of_keys(const ksweep_sort *p, int threads) {
    if (p->descending)
        return sort_of<T, std::greater<T>>(p->out, p->count, threads);
    return sort_of<T, std::less<T>>(p->out, p->count, threads);
}

static Sort sort_for(const ksweep_sort *p, void *records, int threads) {
    if constexpr (sizeof(Key) == sizeof(uint32_t))
        if (records_are_narrow(p))
            return sort_of<NarrowRecord, ByKey>(records, p->count, threads);
    if (p->payload_bytes)
        return sort_of<WideRecord, ByKey>(records, p->count, threads);
    if (p->key_kind == KSWEEP_KEYS_FLOATING)
        return sort_of_keys<FloatingKey>(p, threads);
    if (p->key_kind == KSWEEP_KEYS_SIGNED)
        return sort_of_keys<Key>(p, threads);
    return sort_of_keys<UnsignedKey>(p, threads);
}

struct State {
    void *records;
    Sort sort;
};

void ksweep_prepare(ksweep_context *context, const ksweep_sort *p) {
    void *records = records_allocate(context, p);
    context->state = new State{records, sort_for(p, records, context->threads)};
}

void ksweep_run(ksweep_context *context, const ksweep_sort *p) {
    const State *state = (const State *)context->state;
    for_pieces(pack_piece, p, state->records, context->threads);
    state->sort();
    if (p->payload_bytes)
        for_pieces(unpack_piece, p, state->records, context->threads);
}

void ksweep_release(ksweep_context *context) {
    delete (State *)context->state;
}

#else

void ksweep_prepare(ksweep_context *context, const ksweep_sort *p) {
    ksweep_skip(context, "ksweep was built without IPS4o, which libips4o-dev has");
}

void ksweep_run(ksweep_context *context, const ksweep_sort *p) {}

#endif
