/* Replays the search on spaces that have been measured in full.
 *
 * Usage: replay SEEDS BATCH FILE.tsv...
 *
 * A file has a column for each parameter, then `status` and a time. A tuning with no row is not
 * allowed. Prints the best time over the time found after so many evaluations, as a mean over the
 * seeds. The first tuning is the one that a config would list first, as in a sweep. */
#include "search/search.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>

enum { MOST_PARAMETERS = 32, MOST_BATCH = 64, STOPS = 3 };
static const int stops[STOPS] = {50, 100, 200};

typedef struct {
    int count;
    GArray *numbers[MOST_PARAMETERS];
    Values values[MOST_PARAMETERS];
    GHashTable *speeds; /* by tuning */
    int first[MOST_PARAMETERS];
    double fastest;
} Space;

static int index_of(GArray *numbers, double number) {
    guint index = 0;
    while (index < numbers->len && g_array_index(numbers, double, index) < number)
        index++;
    if (index == numbers->len || g_array_index(numbers, double, index) != number)
        g_array_insert_val(numbers, index, number);
    return (int)index;
}

static void read_rows(Space *space, char **lines, bool has_values) {
    for (; *lines && **lines; lines++) {
        g_auto(GStrv) cells = g_strsplit(*lines, "\t", -1);
        int tuning[MOST_PARAMETERS];
        for (int p = 0; p < space->count; p++)
            tuning[p] = index_of(space->numbers[p], g_ascii_strtod(cells[p], NULL));
        if (!has_values)
            continue;
        double speed =
            same(cells[space->count], "ok") ? 1 / g_ascii_strtod(cells[space->count + 1], NULL) : 0;
        if (!g_hash_table_size(space->speeds))
            memcpy(space->first, tuning, sizeof tuning);
        g_hash_table_insert(space->speeds, g_bytes_new(tuning, space->count * sizeof(int)),
                            g_memdup2(&speed, sizeof speed));
        space->fastest = fmax(space->fastest, speed);
    }
}

static bool read_space(const char *path, Space *space) {
    g_autofree char *text = NULL;
    if (!g_file_get_contents(path, &text, NULL, NULL))
        return false;
    g_auto(GStrv) lines = g_strsplit(text, "\n", -1);
    g_auto(GStrv) heads = g_strsplit(lines[0], "\t", MOST_PARAMETERS);
    *space = (Space){(int)g_strv_length(heads) - 2,
                     .speeds = g_hash_table_new(g_bytes_hash, g_bytes_equal)};
    for (int p = 0; p < space->count; p++)
        space->numbers[p] = g_array_new(false, false, sizeof(double));
    read_rows(space, lines + 1, false);
    read_rows(space, lines + 1, true);
    for (int p = 0; p < space->count; p++)
        space->values[p] = (Values){(int)space->numbers[p]->len, (double *)space->numbers[p]->data};
    return true;
}

static const double *speed_of(const Space *space, const int *tuning) {
    g_autoptr(GBytes) key = g_bytes_new_static(tuning, space->count * sizeof(int));
    return g_hash_table_lookup(space->speeds, key);
}

static bool allows(const int *tuning, void *space) {
    return speed_of(space, tuning) != NULL;
}

/* Adds to the sum for each stop. */
static void replay(Space *space, int seed, int batch, double *sums) {
    g_autoptr(Search) search =
        search_new(&(SearchSpace){space->values, space->count, allows, space}, seed);
    int tunings[MOST_BATCH * MOST_PARAMETERS], count = 1, evaluations = 0, stop = 0;
    double best = 0;
    memcpy(tunings, space->first, sizeof space->first);
    for (; count && stop < STOPS; count = search_propose(search, batch, tunings))
        for (int i = 0; i < count && stop < STOPS; i++) {
            const int *tuning = tunings + (size_t)i * space->count;
            search_tell(search, tuning, *speed_of(space, tuning));
            best = fmax(best, *speed_of(space, tuning));
            if (++evaluations == stops[stop])
                sums[stop++] += best / space->fastest;
        }
    for (; stop < STOPS; stop++)
        sums[stop] += best / space->fastest;
}

int main(int count, char **arguments) {
    static Space space;
    const int seeds = count > 3 ? (int)strtol(arguments[1], NULL, 10) : 0;
    const int batch = count > 3 ? (int)strtol(arguments[2], NULL, 10) : 0;
    if (seeds < 1 || batch < 1 || batch > MOST_BATCH)
        return fputs("usage: replay SEEDS BATCH FILE.tsv...\n", stderr) ? 2 : 1;
    double all[STOPS] = {0};
    for (int file = 3; file < count; file++) {
        double sums[STOPS] = {0};
        if (!read_space(arguments[file], &space))
            return fprintf(stderr, "cannot read %s\n", arguments[file]) ? 2 : 1;
        for (int seed = 1; seed <= seeds; seed++)
            replay(&space, seed, batch, sums);
        for (int stop = 0; stop < STOPS; stop++) {
            printf("%.3f ", sums[stop] / seeds);
            all[stop] += sums[stop] / seeds / (count - 3);
        }
        puts(arguments[file]);
    }
    printf("%.3f %.3f %.3f mean after %d, %d and %d\n", all[0], all[1], all[2], stops[0], stops[1],
           stops[2]);
    return 0;
}
