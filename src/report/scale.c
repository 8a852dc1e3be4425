#include "report/scale.h"

#include <math.h>

enum { MOST_TICS = 7 };

void range_widen(Range *range, const Scale *scale, double value) {
    if (isfinite(value) && (!scale->log || value > 0))
        *range = (Range){fmin(range->least, value), fmax(range->most, value)};
}

static Range range_of_x(const Chart *chart) {
    Range range = {NAN, NAN};
    FOR_EACH(const Series, series, chart->series)
        FOR_MARKS(mark, series)
            range_widen(&range, &chart->x, mark->x);
    return range;
}

/* An interval gets room only up to a quarter above its mark, but whiskers get all they need. */
static Range range_of_y(const Chart *chart) {
    const Scale *scale = &chart->y;
    Range range = {NAN, NAN};
    FOR_EACH(const Series, series, chart->series) {
        range_widen(&range, scale, series->level);
        FOR_MARKS(mark, series) {
            range_widen(&range, scale, mark->y);
            range_widen(&range, scale, MIN(1.25 * mark->y, mark->high));
            if (series->drawing == DRAW_WHISKERS) {
                range_widen(&range, scale, mark->low);
                range_widen(&range, scale, mark->high);
            }
        }
    }
    return range;
}

static Range with_margins(Range range, bool log, bool from_zero) {
    if (log) {
        const double factor = fmax(1.12, pow(range.most / range.least, 0.05));
        return (Range){range.least / factor, range.most * factor};
    }
    const double margin = 0.05 * fmax(range.most - range.least, fabs(range.most));
    const double least = from_zero ? 0 : range.least - margin;
    return (Range){least, margin > 0 ? range.most + margin : range.most + 1};
}

Range range_of(const Chart *chart, const Scale *scale) {
    if (scale->categories->len)
        return (Range){-0.5, scale->categories->len - 0.5};
    const bool is_y = scale == &chart->y;
    Range range = is_y ? range_of_y(chart) : range_of_x(chart);
    if (isnan(range.least))
        range = (Range){1, 1};
    range = with_margins(range, scale->log, is_y);
    if (!isnan(scale->least))
        range.least = scale->least;
    if (!isnan(scale->most))
        range.most = scale->most;
    return range;
}

static bool needs_small_prefix(double value) {
    return value > 0 && value < 0.000999;
}

Short tic_text(double value, const GArray *all) {
    static const char *const prefixes[] = {"p", "n", "µ", "m", "", "k", "M", "G", "T", "P"};
    enum { NO_PREFIX = 4, LARGEST_POWER = 5 };
    Short text;
    const bool is_binary = value >= 1024 && fmod(value, 1024) == 0 && fmod(value, 1000) != 0;
    if (is_binary) {
        const int power = (int)(log2(value) / 10);
        g_snprintf(text.text, sizeof text.text, "%.3g%ci", value / pow(1024, power),
                   " KMGTP"[MIN(power, LARGEST_POWER)]);
        return text;
    }
    bool has_prefix = value >= 1000;
    for (guint i = 0; i < all->len && value > 0; i++)
        has_prefix |= needs_small_prefix(g_array_index(all, double, i));
    int power = 0;
    if (has_prefix)
        power = CLAMP((int)floor(log10(value) / 3 + 1e-9), -NO_PREFIX, LARGEST_POWER);
    g_snprintf(text.text, sizeof text.text, "%.4g%s", value / pow(1000, power),
               prefixes[NO_PREFIX + power]);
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

/* The largest of 1, 2 and 5 times a power of ten that is no more than `most`. */
static double round_step(double most) {
    const double unit = pow(10, floor(log10(most)));
    if (most / unit < 2)
        return unit;
    return most / unit < 5 ? 2 * unit : 5 * unit;
}

static void choose_even_tics(Range range, GArray *tics) {
    const double step = round_step((range.most - range.least) / 3);
    const double first = ceil(range.least / step);
    g_array_set_size(tics, 0);
    for (int i = 0; i <= 2 * MOST_TICS && (first + i) * step <= range.most; i++)
        add_tic(tics, (first + i) * step);
}

/* As a share of the axis. */
static double distance_between(double a, double b, const Scale *scale, Range range) {
    if (scale->log)
        return fabs(log(b / a)) / log(range.most / range.least);
    return fabs(b - a) / (range.most - range.least);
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
        spread &= distance_between(a, b, scale, range) > 0.1;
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
