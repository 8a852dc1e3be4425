#include "journal/result.h"

#include <math.h>

const char *const status_names[] = {"ok", "wrong", "failed", "crashed", "timeout", "skipped", NULL};

/* A line of JSON has numbers to seven digits, in which a wrong value may equal the right one. So
 * these go as text. Older journals have them as numbers. */
static json_t *encode_exactly(const void *value) {
    const double number = *(const double *)value;
    char text[G_ASCII_DTOSTR_BUF_SIZE];
    return isfinite(number) ? json_string(g_ascii_dtostr(text, sizeof text, number)) : NULL;
}

static void decode_exactly(const json_t *json, void *value) {
    double *number = value;
    if (json_is_string(json))
        *number = g_ascii_strtod(json_string_value(json), NULL);
    else
        *number = json_is_number(json) ? json_number_value(json) : NAN;
}

static const Layout exact_layout = {sizeof(double), .encode = encode_exactly,
                                    .decode = decode_exactly};

static const Member fault_members[] = {
    {MEMBER(Fault, step, TEXT)},
    {MEMBER(Fault, operand, TEXT)},
    {MEMBER(Fault, index, NUMBER)},
    {MEMBER(Fault, got, STRUCT), &exact_layout},
    {MEMBER(Fault, expected, STRUCT), &exact_layout},
    {MEMBER(Fault, file, TEXT)},
    {MEMBER(Fault, line, INTEGER)},
    {MEMBER(Fault, of_workload, TRUTH)},
    {0},
};
const Layout fault_layout = {sizeof(Fault), fault_members};

static const Member result_members[] = {
    {"run", MEMBER_TEXT, offsetof(Result, label)},
    {MEMBER(Result, status, WORD), .words = status_names},
    {MEMBER(Result, reason, TEXT)},
    {MEMBER(Result, log, TEXT)},
    {MEMBER(Result, note, TEXT)},
    {MEMBER(Result, flags, TEXT)},
    {MEMBER(Result, saved, TEXT)},
    {MEMBER(Result, fault, STRUCT), &fault_layout},
    {MEMBER(Result, deferred, TRUTH)},
    {MEMBER(Result, transient, TRUTH)},
    {MEMBER(Result, fingerprint, TEXT)},
    {MEMBER(Result, build, TEXT)},
    {MEMBER(Result, source, TEXT)},
    {MEMBER(Result, baseline, TRUTH)},
    {MEMBER(Result, reference, TRUTH)},
    {MEMBER(Result, cutoff, NUMBER)},
    {MEMBER(Result, winner, INTEGER)},
    {MEMBER(Result, search, TEXT)},
    {MEMBER(Result, values, JSON)},
    {"time", MEMBER_NUMBER, offsetof(Result, time.value)},
    {"low", MEMBER_NUMBER, offsetof(Result, time.low)},
    {"high", MEMBER_NUMBER, offsetof(Result, time.high)},
    {MEMBER(Result, calls, INTEGER)},
    {MEMBER(Result, metrics, STRUCT), &metrics_layout},
    {LIST_MEMBER(Result, samples, sample_count, &number_layout)},
    {0},
};
const Layout result_layout = {sizeof(Result), result_members};

static const Member group_members[] = {
    {"case", MEMBER_TEXT, offsetof(Group, case_id)},
    {MEMBER(Group, time, INTEGER)},
    {MEMBER(Group, settings, TEXT)},
    {MEMBER(Group, company, TEXT)},
    {MEMBER(Group, files, JSON)},
    {MEMBER(Group, device, TEXT)},
    {MEMBER(Group, device_name, TEXT)},
    {MEMBER(Group, timing, TEXT)},
    {MEMBER(Group, flags, TEXT)},
    {MEMBER(Group, facts, STRUCT), &metrics_layout},
    {MEMBER(Group, labels, JSON)},
    {MEMBER(Group, flops, NUMBER)},
    {MEMBER(Group, bytes, NUMBER)},
    {MEMBER(Group, bandwidth, NUMBER)},
    {MEMBER(Group, peak, NUMBER)},
    {MEMBER(Group, threads, NUMBER)},
    {MEMBER(Group, timeout, NUMBER)},
    {MEMBER(Group, load_s, NUMBER)},
    {MEMBER(Group, arithmetic, TRUTH)},
    {MEMBER(Group, lost, TEXT)},
    {MEMBER(Group, worn, TRUTH)},
    {MEMBER(Group, notice, TEXT)},
    {"runs", MEMBER_LIST, offsetof(Group, results), &result_layout, offsetof(Group, count)},
    {0},
};
const Layout group_layout = {sizeof(Group), group_members};

Group *group_new(size_t count) {
    Group *group = g_new(Group, 1);
    codec_decode(&group_layout, NULL, group);
    group->results = g_new(Result, count);
    group->count = count;
    for (size_t i = 0; i < count; i++) {
        codec_decode(&result_layout, NULL, &group->results[i]);
        group->results[i].status = STATUS_SKIPPED;
        group->results[i].deferred = true;
    }
    return group;
}

void group_free(Group *group) {
    codec_clear(&group_layout, group);
    g_free(group);
}

static Status status_of(const GError *error) {
    if (error_is(error, ERROR_WRONG))
        return STATUS_WRONG;
    if (error_is(error, ERROR_CRASHED))
        return STATUS_CRASHED;
    if (error_is(error, ERROR_TIMEOUT))
        return STATUS_TIMEOUT;
    if (error_is(error, ERROR_SKIPPED) || error_is(error, ERROR_MEMORY) ||
        error_is(error, ERROR_TRANSIENT))
        return STATUS_SKIPPED;
    return STATUS_FAILED;
}

void result_set_error(Result *result, const GError *error) {
    result->deferred = false;
    result->status = status_of(error);
    result->fault.of_workload = error_is(error, ERROR_WORKLOAD);
    g_autofree char *reason =
        g_strconcat(result->fault.of_workload ? WORKLOAD_FAULT : "", error->message, NULL);
    result->reason = intern(reason);
    result->transient = error_is(error, ERROR_MEMORY) || error_is(error, ERROR_TRANSIENT) ||
                        error_is(error, ERROR_DISK);
}

bool flags_have(const char *flags, const char *word) {
    size_t length = strlen(word);
    for (const char *at = flags; (at = strstr(at, word)); at++)
        if ((at == flags || at[-1] == ' ') && (at[length] == ' ' || !at[length]))
            return true;
    return false;
}

const char *flags_add(const char *flags, const char *word) {
    if (!*word || flags_have(flags, word))
        return flags;
    g_autofree char *longer = g_strconcat(flags, *flags ? " " : "", word, NULL);
    return intern(longer);
}
