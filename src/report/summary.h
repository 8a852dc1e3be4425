/* How each kernel did over the inputs. Cases that differ in anything but input and size are never
 * averaged together. */
#pragma once

#include "report/mean.h"
#include "report/sheet.h"

#define BEST_PER_CASE "best per case"

/* One tuning of a kernel, or its best on each case, over a facet. */
typedef struct {
    const char *kernel, *tuning;
    size_t cases, ok, failures, skipped, missing, wins, losses;
    size_t doubted;
    const char *doubt;            /* the flags of all those runs */
    GeometricMean speedup;        /* over the cases in which it was compared */
    GeometricMean common_speedup; /* over those of them that are common */
    double seconds;
    double least, most; /* speed-ups */
    double log_time;    /* relative to the baseline's, where there is one */
    uint64_t case_set;  /* a digest of the cases that were compared */
    bool best;          /* of its kernel's tunings */
} Tally;

/* The cases that differ only in input and size. */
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

/* Short tables leave out each tuning but the best. */
bool tally_is_headline(const Tally *tally);

/* All of it, for summary.csv and the page. */
Sheet *summary_sheet(const Table *table, const GPtrArray *facets);

/* For a terminal and for LaTeX: each kernel, with only the best of its tunings. */
void summary_plain(const Table *table, const GPtrArray *facets, GString *text);
void summary_latex(const Table *table, const GPtrArray *facets, GString *text);

/* For those two. `partial` marks a mean that lacks some of the facet's cases. */
Sheet *facet_sheet(const Facet *facet, const char *partial);
char *facet_title(const Table *table, const Facet *facet);
