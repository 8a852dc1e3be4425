#include "base/random.h"
#include "base/statistics.h"
#include "base/text.h"
#include "support.h"

#include <math.h>

Test(statistics, few_samples_have_no_interval) {
    const double samples[] = {5, 1, 4, 2, 3, 6};
    Estimate five = estimate_median(samples, 5, 0), six = estimate_median(samples, 6, 0);
    cr_expect(five.value == 3 && isnan(five.low) && isnan(five.high));
    cr_expect(six.value == 3.5 && six.low == 1 && six.high == 6);
}

Test(statistics, the_clock_limits_the_interval) {
    const double samples[] = {8, 8, 8, 8, 8, 8};
    Estimate estimate = estimate_median(samples, 6, 1);
    cr_expect(estimate.low == 7.5 && estimate.high == 8.5);
}

static Estimate correlated_run(Random *random) {
    double samples[360], level = 0;
    for (size_t i = 0; i < G_N_ELEMENTS(samples); i++)
        samples[i] = 100 + (level = 0.8 * level + random_value(random_next(random)));
    return estimate_median(samples, G_N_ELEMENTS(samples), 0);
}

Test(statistics, intervals_hold_for_correlated_samples) {
    Random random = {1, 0};
    int medians = 0, ratios = 0;
    for (int trial = 0; trial < 1000; trial++) {
        Estimate a = correlated_run(&random), ratio = estimate_ratio(a, correlated_run(&random));
        medians += a.low > 100 || a.high < 100;
        ratios += ratio.low > 1 || ratio.high < 1;
    }
    cr_expect(medians > 15 && medians < 75, "%d of 1000 intervals miss the median", medians);
    cr_expect(ratios > 5 && ratios < 75, "%d of 1000 intervals miss the ratio", ratios);
}

Test(text, counts) {
    const struct {
        const char *text;
        int64_t count; /* -1 for a refusal */
    } cases[] = {{"1000", 1000},
                 {"1e6", 1000000},
                 {"2^20", 1 << 20},
                 {"64Mi", 64 << 20},
                 {"1.5Ki", 1536},
                 {"1.1k", 1100},
                 {"5000000000", 5000000000},
                 {"0x10", 16},
                 {"7L", 7},
                 {"1.5", -1},
                 {"", -1},
                 {"-1", -1},
                 {"nan", -1},
                 {"4KB", -1},
                 {"1,000", -1},
                 {"2^99", -1},
                 {"9007199254740993", -1}};
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        int64_t count = -1;
        parse_count(cases[i].text, 0, INT64_MAX, &count, NULL);
        cr_expect_eq(count, cases[i].count, "%s gave %ld", cases[i].text, count);
    }
}
