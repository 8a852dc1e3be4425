/* An iterative merge sort. Each thread sorts tiles in its own cache, and then all share each pass:
 * a thread finds where its part of the output starts in the two runs, their co-rank, by bisection.
 */
#include <ksweep/sort.h>
#include <stdbool.h>
#include <string.h>

enum { TILE = 1 << 14, SMALLEST_TILE = 1 << 9, CHAINS = 4 };

#define INLINE static inline __attribute__((always_inline))

static int64_t least(int64_t a, int64_t b) {
    return a < b ? a : b;
}

INLINE bool precedes(ksweep_value a, ksweep_value b, bool descending) {
    return descending ? a > b : a < b;
}

/* What is left of one merge. */
typedef struct {
    const ksweep_value *a, *a_end, *b, *b_end;
} Runs;

/* Without the first `rank` keys of their merge. */
INLINE Runs skip(Runs runs, int64_t rank, bool descending) {
    int64_t low = rank - least(rank, runs.b_end - runs.b), high = least(rank, runs.a_end - runs.a);
    while (low < high) {
        int64_t middle = (low + high) / 2;
        if (precedes(runs.b[rank - 1 - middle], runs.a[middle], descending))
            high = middle;
        else
            low = middle + 1;
    }
    return (Runs){runs.a + low, runs.a_end, runs.b + rank - low, runs.b_end};
}

/* With no branch, which random keys would mispredict half the time. */
INLINE ksweep_value take(Runs *runs, bool descending) {
    const bool second = precedes(*runs->b, *runs->a, descending);
    const ksweep_value *from = runs->a + ((runs->b - runs->a) & -(ptrdiff_t)second);
    runs->a += !second;
    runs->b += second;
    return *from;
}

/* Writes keys [first, end) of a merge. Each step waits for the one before, so a long merge is cut
 * into several chains that go on side by side. */
INLINE void merge(Runs runs, int64_t first, int64_t end, ksweep_value *out, bool descending) {
    const int chains = end - first >= 32 * CHAINS ? CHAINS : 1;
    const int64_t length = (end - first) / chains;
    Runs own[CHAINS];
    int64_t done = 0, safe = chains > 1;
    for (int c = 0; c < chains; c++)
        own[c] = skip(runs, first + c * length, descending);
    while (safe) {
        safe = length - done;
        for (int c = 0; c < CHAINS; c++)
            safe = least(safe, least(own[c].a_end - own[c].a, own[c].b_end - own[c].b));
        for (const int64_t stop = done + safe; done < stop; done++)
            for (int c = 0; c < CHAINS; c++)
                out[first + c * length + done] = take(&own[c], descending);
    }
    for (int c = 0; c < chains; c++) {
        Runs rest = own[c];
        ksweep_value *to = out + first + c * length + done,
                     *stop = out + (c + 1 < chains ? first + (c + 1) * length : end);
        while (to < stop && rest.a < rest.a_end && rest.b < rest.b_end)
            *to++ = take(&rest, descending);
        for (const ksweep_value *from = rest.a < rest.a_end ? rest.a : rest.b; to < stop;)
            *to++ = *from++;
    }
}

/* Writes keys [first, end) of a pass that merges pairs of runs. */
static void merge_pass(const ksweep_value *in, ksweep_value *out, int64_t count, int64_t run,
                       int64_t first, int64_t end, bool descending) {
    for (int64_t pair = first - first % (2 * run); pair < end; pair += 2 * run) {
        const Runs runs = {in + pair, in + least(pair + run, count), in + least(pair + run, count),
                           in + least(pair + 2 * run, count)};
        const int64_t from = first > pair ? first - pair : 0, to = least(end - pair, 2 * run);
        if (descending)
            merge(runs, from, to, out + pair, true);
        else
            merge(runs, from, to, out + pair, false);
    }
}

/* Merges runs of length `run` until one is left, which ends in `out`. */
static void merge_all(const ksweep_value *in, ksweep_value *out, ksweep_value *spare, int64_t count,
                      int64_t run, int threads, bool descending) {
    int passes = 0;
    while (run << passes < count)
        passes++;
    if (!passes && in != out)
        memcpy(out, in, count * sizeof *in);
    for (; passes; passes--, run *= 2) {
        ksweep_value *to = passes % 2 ? out : spare;
        if (threads == 1)
            merge_pass(in, to, count, run, 0, count, descending);
        else {
#pragma omp parallel for
            for (int t = 0; t < threads; t++)
                merge_pass(in, to, count, run, count * t / threads, count * (t + 1) / threads,
                           descending);
        }
        in = to;
    }
}

/* Makes each `length` keys one run. */
static void merge_groups(const ksweep_sort *p, ksweep_value *out, ksweep_value *spare, int64_t run,
                         int64_t length, int threads) {
    const bool many = run == 1 || p->count / length >= 4L * threads;
#pragma omp parallel for if (many)
    for (int64_t first = 0; first < (many ? p->count : 0); first += length)
        merge_all(p->in + first, out + first, spare + first, least(length, p->count - first), run,
                  1, p->descending);
    for (int64_t first = 0; !many && first < p->count; first += length)
        merge_all(p->in + first, out + first, spare + first, least(length, p->count - first), run,
                  threads, p->descending);
}

void ksweep_prepare(ksweep_context *context, const ksweep_sort *p) {
    context->memory_bytes = p->count * sizeof *p->in;
    context->state = ksweep_alloc(context, context->memory_bytes);
}

void ksweep_run(ksweep_context *context, const ksweep_sort *p) {
    ksweep_value *spare = context->state;
    if (p->stage != KSWEEP_SORT_WHOLE) {
        const bool pass = p->stage == KSWEEP_SORT_PASS;
        merge_groups(p, p->out, spare, pass ? p->run_length : 1,
                     p->run_length * (pass ? p->ways : 1), context->threads);
        return;
    }
    if (p->count <= SMALLEST_TILE) {
        merge_all(p->in, p->out, spare, p->count, 1, 1, p->descending);
        return;
    }
    int64_t tile = TILE;
    while (tile > SMALLEST_TILE && tile * context->threads > p->count)
        tile /= 2;
    bool odd = false; /* the number of passes, which decides where the tiles must go */
    for (int64_t run = tile; run < p->count; run *= 2)
        odd = !odd;
    merge_groups(p, odd ? spare : p->out, odd ? p->out : spare, 1, tile, context->threads);
    merge_all(odd ? spare : p->out, p->out, spare, p->count, tile, context->threads, p->descending);
}
