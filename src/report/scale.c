#include "report/scale.h"

#include <math.h>

enum { MOST_TICS = 7 };

void range_widen(Range *range, const Scale *scale, double value) {
    if (isfinite(value) && (!scale->log || value > 0))
        *range = (Range){fmin(range->least, value), fmax(range->most, value)};
}

Range range_of(const Chart *chart, const Scale *scale) {
    if (scale->categories->len)
        return (Range){-0.5, scale->categories->len - 0.5};
    Range range = {NAN, NAN};
    FOR_EACH(const Series, series, chart->series) {
        range_widen(&range, scale, scale == &chart->y ? series->level : NAN);
        FOR_MARKS(mark, series) {
            range_widen(&range, scale, scale == &chart->x ? mark->x : mark->y);
            range_widen(&range, scale, scale == &chart->x ? NAN : MIN(1.25 * mark->y, mark->high));
            if (scale == &chart->y && series->drawing == DRAW_WHISKERS) {
                range_widen(&range, scale, mark->low);
                range_widen(&range, scale, mark->high);
            }
        }
    }
    range = isnan(range.least) ? (Range){1, 1} : range;
    double margin = scale->log ? fmax(1.12, pow(range.most / range.least, 0.05))
                               : 0.05 * fmax(range.most - range.least, fabs(range.most));
    range = scale->log ? (Range){range.least / margin, range.most * margin}
                       : (Range){scale == &chart->y ? 0 : range.least - margin,
                                 range.most + (margin > 0 ? margin : 1)};
    return (Range){isnan(scale->least) ? range.least : scale->least,
                   isnan(scale->most) ? range.most : scale->most};
}

Short tic_text(double value) {
    static const char *const prefixes[] = {"p", "n", "µ", "m", "", "k", "M", "G", "T", "P"};
    int binary = value >= 1024 && fmod(value, 1024) == 0 && fmod(value, 1000) != 0
                     ? (int)(log2(value) / 10)
                     : 0;
    int power =
        value >= 1000 || (value > 0 && value < 0.000999) ? (int)floor(log10(value) / 3 + 1e-9) : 0;
    power = CLAMP(power, -4, 5);
    Short text;
    if (binary)
        g_snprintf(text.text, sizeof text.text, "%.3g%ci", value / pow(1024, binary),
                   " KMGTP"[MIN(binary, 5)]);
    else
        g_snprintf(text.text, sizeof text.text, "%.4g%s", value / pow(1000, power),
                   prefixes[power + 4]);
    return text;
}

static void add_tic(GArray *tics, double value) {
    for (guint i = 0; i < tics->len; i++)
        if (g_array_index(tics, double, i) == value)
            return;
    g_array_append_val(tics, value);
}

/* The finest series of round numbers that is not crowded. */
static void choose_log_tics(Range range, GArray *tics) {
    static const double steps[][14] = {{1, 1.1, 1.2, 1.3, 1.5, 2, 2.5, 3, 4, 5, 6, 7, 8, 9},
                                       {1, 1.2, 1.5, 2, 3, 4, 6, 8},
                                       {1, 1.5, 2, 3, 5, 7},
                                       {1, 2, 5},
                                       {1, 3},
                                       {1}};
    for (int level = 0; !level || tics->len > MOST_TICS; level++) {
        const double *step = steps[MIN(level, (int)G_N_ELEMENTS(steps) - 1)];
        int stride = MAX(1, level + 2 - (int)G_N_ELEMENTS(steps));
        g_array_set_size(tics, 0);
        for (int power = (int)floor(log10(range.least)); power <= log10(range.most); power++)
            for (size_t i = 0; power % stride == 0 && i < G_N_ELEMENTS(*steps) && step[i] > 0; i++)
                if (step[i] * pow(10, power) >= range.least &&
                    step[i] * pow(10, power) <= range.most)
                    add_tic(tics, step[i] * pow(10, power));
    }
}

static void choose_even_tics(Range range, GArray *tics) {
    double unit = pow(10, floor(log10((range.most - range.least) / 3))),
           units = (range.most - range.least) / 3 / unit;
    double step = unit * (units < 2 ? 1 : units < 5 ? 2 : 5);
    g_array_set_size(tics, 0);
    for (int i = 0; i <= 2 * MOST_TICS && (ceil(range.least / step) + i) * step <= range.most; i++)
        add_tic(tics, (ceil(range.least / step) + i) * step);
}

/* At the marks themselves, or at every second or third, where that spreads them well. */
static bool choose_tics_at_marks(const Chart *chart, const Scale *scale, Range range,
                                 GArray *tics) {
    g_autoptr(GArray) places = g_array_new(false, false, sizeof(double));
    FOR_EACH(const Series, series, chart->series)
        FOR_MARKS(mark, series)
            if (places->len <= 3 * MOST_TICS)
                add_tic(places, mark->x);
    if (places->len > 3 * MOST_TICS)
        return false;
    for (guint i = 0; i < places->len; i += (places->len + MOST_TICS - 1) / MOST_TICS)
        add_tic(tics, g_array_index(places, double, i));
    bool spread = tics->len > 0;
    for (guint i = 1; i < tics->len; i++) {
        double a = g_array_index(tics, double, i - 1), b = g_array_index(tics, double, i);
        spread &= (scale->log ? fabs(log(b / a)) / log(range.most / range.least)
                              : fabs(b - a) / (range.most - range.least)) > 0.1;
    }
    return spread;
}

GArray *tics_of(const Chart *chart, const Scale *scale, Range range) {
    GArray *tics = g_array_new(false, false, sizeof(double));
    if (!scale->whole || !choose_tics_at_marks(chart, scale, range, tics)) {
        if (scale->log)
            choose_log_tics(range, tics);
        if (!scale->log || tics->len < 2)
            choose_even_tics(range, tics);
    }
    return tics;
}
