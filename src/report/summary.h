/* How each kernel did over the inputs. Cases that differ in anything but input and size are never
 * averaged together. */
#pragma once

#include "report/sheet.h"

#define BEST_PER_CASE "best per case"

typedef struct {
    const char *kernel, *tuning;
    size_t cases, ok, failures, skipped, missing, compared, wins, losses;
    size_t doubted;
    const char *doubt; /* the last of those runs' */
    double log_speedup, log_common, seconds;
    double least, most; /* speed-ups */
    double log_time;    /* relative to the baseline's, where there is one */
    uint64_t case_set;  /* a digest of the cases that were compared */
    bool best;          /* of its kernel's tunings */
} Tally;

typedef struct {
    const Row *first;
    GPtrArray *cases; /* the first row of each */
    GPtrArray *tallies;
    size_t common;        /* cases on which every kernel was compared */
    uint64_t case_set;    /* of the cases on which any was */
    const char *baseline; /* NULL where it varies */
    GHashTable *by_label;
} Facet;

/* An array of Facet. */
GPtrArray *summarise(const Table *table);

/* Whether its mean lacks some of the facet's cases. */
bool tally_is_partial(const Facet *facet, const Tally *tally);

/* All of it, for summary.csv and the page. */
Sheet *summary_sheet(const Table *table, const GPtrArray *facets);

/* For a terminal and for LaTeX: each kernel, with only the best of its tunings. */
void summary_plain(const Table *table, const GPtrArray *facets, GString *text);
void summary_latex(const Table *table, const GPtrArray *facets, GString *text);

/* For those two. `partial` marks a mean that lacks some of the facet's cases. */
Sheet *facet_sheet(const Facet *facet, const char *partial);
char *facet_title(const Table *table, const Facet *facet);
