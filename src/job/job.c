#include "job/job.h"

#define INCIDENTAL .incidental = true

static const Member measure_members[] = {
    {MEMBER(Measure, tolerance, NUMBER)}, {MEMBER(Measure, budget, NUMBER)},
    {MEMBER(Measure, samples, INTEGER)},  {MEMBER(Measure, timing, TEXT)},
    {MEMBER(Measure, guards, TRUTH)},     {MEMBER(Measure, energy, TRUTH)},
    {MEMBER(Measure, counters, TEXT)},    {0},
};
const Layout measure_layout = {sizeof(Measure), measure_members};

static const Member settings_members[] = {
    {MEMBER(Settings, measure, STRUCT), &measure_layout},
    {MEMBER(Settings, seed, INTEGER)},
    {MEMBER(Settings, save_output, TRUTH)},
    {MEMBER(Settings, options, JSON)},
    {MEMBER(Settings, incidental_options, JSON), INCIDENTAL},
    {MEMBER(Settings, baselines, JSON)},
    {0},
};
const Layout settings_layout = {sizeof(Settings), settings_members};

/* A path is incidental, since what is there counts by its digest. */
static const Member run_members[] = {
    {MEMBER(JobRun, kernel, TEXT)},
    {MEMBER(JobRun, tuning, JSON)},
    {MEMBER(JobRun, options, JSON)},
    {MEMBER(JobRun, source, TEXT)},
    {MEMBER(JobRun, code, TEXT)},
    {MEMBER(JobRun, allowed_error, NUMBER)},
    {MEMBER(JobRun, baseline, TRUTH)},
    {MEMBER(JobRun, built_in, TRUTH)},
    {MEMBER(JobRun, note, TEXT)},
    {MEMBER(JobRun, reference, TRUTH), INCIDENTAL},
    {MEMBER(JobRun, rival_time, NUMBER), INCIDENTAL},
    {MEMBER(JobRun, object, TEXT), INCIDENTAL},
    {MEMBER(JobRun, library, TEXT), INCIDENTAL},
    {MEMBER(JobRun, saved, TEXT), INCIDENTAL},
    {MEMBER(JobRun, checker, TEXT), INCIDENTAL},
    {MEMBER(JobRun, build_folder, TEXT), INCIDENTAL},
    {0},
};
const Layout job_run_layout = {sizeof(JobRun), run_members};

static const char *const kind_names[] = {
    "measure",           "check", "open-device", "describe-devices", "identify-library",
    "describe-workload", NULL};

static const Member job_members[] = {
    {MEMBER(Job, kind, WORD), .words = kind_names},
    {MEMBER(Job, workload, TEXT)},
    {MEMBER(Job, software, TEXT)},
    {MEMBER(Job, platform, TEXT)},
    {MEMBER(Job, axes, JSON)},
    {MEMBER(Job, threads, INTEGER)},
    {MEMBER(Job, settings, STRUCT), &settings_layout},
    {MEMBER(Job, device, TEXT), INCIDENTAL}, /* any of one model will do */
    {MEMBER(Job, plugin, TEXT), INCIDENTAL},
    {MEMBER(Job, path, TEXT), INCIDENTAL},
    {MEMBER(Job, folder, TEXT), INCIDENTAL},
    {MEMBER(Job, results, TEXT), INCIDENTAL},
    {MEMBER(Job, values, JSON), INCIDENTAL}, /* they follow from the axes and the settings */
    {MEMBER(Job, bandwidth, NUMBER), INCIDENTAL},
    {MEMBER(Job, peak, NUMBER), INCIDENTAL},
    {MEMBER(Job, timeout, NUMBER), INCIDENTAL}, /* a longer one repeats the runs that met it */
    {LIST_MEMBER(Job, runs, count, &job_run_layout), INCIDENTAL}, /* each has its own fingerprint */
    {0},
};
const Layout job_layout = {sizeof(Job), job_members};

Job *job_new(JobKind kind) {
    Job *job = g_new(Job, 1);
    codec_decode(&job_layout, NULL, job);
    job->kind = kind;
    return job;
}

void job_free(Job *job) {
    codec_clear(&job_layout, job);
    g_free(job);
}

JobRun *job_add_run(Job *job) {
    job->runs = g_renew(JobRun, job->runs, job->count + 1);
    JobRun *run = &job->runs[job->count++];
    codec_decode(&job_run_layout, NULL, run);
    return run;
}

bool job_needs_python(const Job *job) {
    bool needs = object_is_python(job->plugin);
    for (size_t i = 0; i < job->count; i++)
        needs |= object_is_python(job->runs[i].object);
    return needs;
}

void job_fingerprints(const Job *job, Digest *fingerprints) {
    Digest parts[2] = {codec_digest(&job_layout, job)};
    for (size_t i = 0; i < job->count; i++) {
        parts[1] = codec_digest(&job_run_layout, &job->runs[i]);
        fingerprints[i] = digest_bytes(parts, sizeof parts);
    }
}

json_t *settings_option(const Settings *settings, const char *key) {
    json_t *value = json_object_get(settings->options, key);
    return value ? value : json_object_get(settings->incidental_options, key);
}

bool settings_keep_files(const Settings *settings, bool passed) {
    const char *keep = json_string_value(settings_option(settings, "keep"));
    return same(keep, "all") || same(keep, passed ? "passed" : "failed");
}
