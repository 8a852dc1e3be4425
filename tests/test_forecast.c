/* The time left, from invented paces. Nothing here reads a clock. */
#include "run/forecast.h"
#include "run/series.h"
#include "support.h"

#include <math.h>

SUITE(forecast);

static const Effort small_case = {.sampling = 0.1, .handling = 0.0001};
static const Effort large_case = {.sampling = 0.1, .handling = 10};

#define expect_about(value, expected) \
    cr_expect(fabs((value) / (expected)-1) < 0.1, "%g is not about %g", value, (double)(expected))

Test(forecast, a_start_is_not_expected_to_come_again) {
    Pace pace = pace_new();
    pace_learn(&pace, small_case, 2.5, true);
    expect_about(pace_seconds(&pace, small_case), 0.1);
    /* A first case that is slow beyond any start does count. */
    pace = pace_new();
    pace_learn(&pace, large_case, 200, true);
    expect_about(pace_seconds(&pace, large_case), 200);
}

Test(forecast, small_and_large_cases_have_their_own_pace) {
    Pace pace = pace_new();
    const double handling_at_first = pace_seconds(&pace, (Effort){0, large_case.handling});
    for (int i = 0; i < 50; i++)
        pace_learn(&pace, small_case, 2, false);
    expect_about(pace_seconds(&pace, small_case), 2);
    expect_about(pace_seconds(&pace, large_case), 2 + handling_at_first);
    for (int i = 0; i < 3; i++)
        pace_learn(&pace, large_case, 12, false);
    expect_about(pace_seconds(&pace, large_case), 12);
    expect_about(pace_seconds(&pace, small_case), 2);
}

static Plan *plan_of(const char *settings) {
    write_text("mine.c", "");
    write_sweep("spmv", format("matrices = \"gen:uniform\"; %s", settings));
    Plan *plan = plan_load("c.cfg", (PlanSite){0}, NULL);
    cr_assert(plan);
    return plan;
}

/* A case with one run, which is pending. */
typedef struct {
    KernelBuild build;
    RunState run;
    Batch batch;
    Task task;
} LoneRun;

static Task *task_in(LoneRun *lone, const Case *c, Limits *limits, Pace *pace) {
    *lone = (LoneRun){.build = {c->list->variants->pdata[0]},
                      .run = {&lone->build, .pending = true, .search_s = NAN},
                      .task = {c, &lone->batch, limits, pace, .count = 1, .runs = &lone->run}};
    return &lone->task;
}

Test(forecast, runs_past_the_cutoff_take_no_time) {
    g_autoptr(Plan) plan = plan_of("kernels = \"csr\"; sizes = [100, 200]; cutoff = 1;");
    Limits *limits = limits_new();
    Pace pace = pace_new();
    LoneRun smaller, larger;
    task_in(&smaller, plan->cases->pdata[0], limits, &pace);
    task_in(&larger, plan->cases->pdata[1], limits, &pace);
    cr_expect_gt(forecast_seconds_left(&larger.task, true), 0);
    smaller.run = (RunState){&smaller.build, .ok = true, .time = 2};
    limits_learn(limits, &smaller.task);
    cr_expect_eq(forecast_seconds_left(&larger.task, true), 0);
    limits_free(limits);
}

static double seconds_after_slow_kernels(const char *cutoff) {
    g_autoptr(Plan) plan = plan_of(format(
        "kernels = \"csr\"; sizes = 1e6; measure = { budget = 0.5; }; cutoff = %s;", cutoff));
    Limits *limits = limits_new();
    Pace pace = pace_new();
    pace_learn(&pace, small_case, 100, false);
    LoneRun lone;
    const double seconds =
        forecast_seconds_left(task_in(&lone, plan->cases->pdata[0], limits, &pace), false);
    limits_free(limits);
    return seconds;
}

Test(forecast, a_cutoff_bounds_a_slow_pace) {
    cr_expect_gt(seconds_after_slow_kernels("false"), 100);
    expect_about(seconds_after_slow_kernels("0.1"), 1.1);
}

static double seconds_of_search(const char *limit, int values) {
    g_autoptr(Plan) plan =
        plan_of(format("sizes = 100; search = { %s; }; kernels = ({ source = \"mine.c\";"
                       "tune = { A = { from = 1; to = %d; step = 1; }; }; });",
                       limit, values));
    g_autoptr(GPtrArray) searches = g_ptr_array_new();
    Limits *limits = limits_new();
    Pace pace = pace_new();
    LoneRun lone;
    Task *task = task_in(&lone, plan->cases->pdata[0], limits, &pace);
    task->searches = searches;
    g_ptr_array_add(searches, task); /* only their number is looked at */
    const double seconds = forecast_seconds_left(task, false);
    limits_free(limits);
    return seconds;
}

Test(forecast, a_search_lasts_until_its_nearest_limit) {
    const double for_hundred = seconds_of_search("tunings = 100", 10000);
    expect_about(seconds_of_search("tunings = 300", 10000), 3 * for_hundred);
    expect_about(seconds_of_search("seconds = 60", 100), for_hundred);
    expect_about(seconds_of_search("seconds = 60", 10000), 60);
}
