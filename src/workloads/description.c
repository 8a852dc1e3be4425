/* Reads what a plug-in says of itself, and refuses what cannot hold. */
#include "base/metrics.h"
#include "base/text.h"
#include "workloads/matrices.h"
#include "workloads/workload.h"

enum { MOST_DECLARED = 64 };

static const char *const kind_names[] = {"integer", "number", "text", NULL};

static const Member parameter_members[] = {
    {MEMBER(ksweep_parameter, name, TEXT)},
    {MEMBER(ksweep_parameter, fallback, TEXT)},
    {MEMBER(ksweep_parameter, help, TEXT)},
    {MEMBER(ksweep_parameter, kind, WORD), .words = kind_names},
    {MEMBER(ksweep_parameter, least, INTEGER)},
    {MEMBER(ksweep_parameter, most, INTEGER)},
    {MEMBER(ksweep_parameter, choices, TEXT)},
    {MEMBER(ksweep_parameter, key, TEXT)},
    {MEMBER(ksweep_parameter, is_size, TRUTH)},
    {0},
};
static const Layout parameter_layout = {sizeof(ksweep_parameter), parameter_members};

static const Member metric_members[] = {
    {MEMBER(ksweep_metric_kind, name, TEXT)}, {MEMBER(ksweep_metric_kind, label, TEXT)}, {0}};
static const Layout metric_layout = {sizeof(ksweep_metric_kind), metric_members};

static const Member description_members[] = {
    {MEMBER(Description, name, TEXT)},
    {MEMBER(Description, summary, TEXT)},
    {MEMBER(Description, throughput, TEXT)},
    {MEMBER(Description, throughput_label, TEXT)},
    {MEMBER(Description, saved_extension, TEXT)},
    {MEMBER(Description, precisions, TEXT)},
    {MEMBER(Description, declarations, TEXT)},
    {MEMBER(Description, takes_matrices, TRUTH)},
    {LIST_MEMBER(Description, parameters, parameter_count, &parameter_layout)},
    {LIST_MEMBER(Description, metrics, metric_count, &metric_layout)},
    {0},
};
const Layout description_layout = {sizeof(Description), description_members};

#define contradiction(error, ...) fail_as(error, ERROR_WORKLOAD, __VA_ARGS__)

static const char *or_else(const char *text, const char *fallback) {
    return intern(text && *text ? text : fallback);
}

/* Keys of every config, and columns of every result. */
static bool is_reserved(const char *name) {
    static const char taken[] =
        " name workload kernels baseline measure seed zip exclude sample search energy save_output"
        " cutoff sweeps figures slurm collection_url precisions devices caches threads libraries"
        " matrices sweep input precision device cache library kernel tuning status reason time_s"
        " time_low_s time_high_s time_min_s compute_s transfer_s samples speedup speedup_low"
        " speedup_high baseline_time_s best gflops gbytes_s ceiling_fraction prepare_s memory_bytes"
        " counters evaluation search_s registers spill_bytes shared_bytes occupancy"
        " payoff_calls joules error timing calls device_name device_id host flags note saved ";
    g_autofree char *spaced = g_strdup_printf(" %s ", name);
    return strstr(taken, spaced) != NULL;
}

bool is_free_column_name(const char *name) {
    return is_column_name(name) && !is_reserved(name) && !same(name, "size");
}

static bool claim_name(GHashTable *names, const char *name, const char *what, GError **error) {
    if (!is_column_name(name))
        return contradiction(error, "its %s \"%s\" must be named in letters, digits and _", what,
                             name);
    if (is_reserved(name))
        return contradiction(error, "its %s \"%s\" has a name that ksweep uses; choose another",
                             what, name);
    return g_hash_table_add(names, (char *)name) ||
           contradiction(error, "it has two parameters or metrics called \"%s\"", name);
}

static ksweep_parameter complete_parameter(ksweep_parameter parameter) {
    if (parameter.choices)
        parameter.kind = KSWEEP_TEXT_PARAMETER;
    if (!parameter.least && !parameter.most)
        parameter.least = 1;
    if (!parameter.most)
        parameter.most = INT64_MAX;
    parameter.key = or_else(parameter.key, parameter.name);
    parameter.fallback = or_else(parameter.fallback, "");
    parameter.help = or_else(parameter.help, "");
    parameter.choices = or_else(parameter.choices, "");
    return parameter;
}

static bool check_parameter(const ksweep_parameter *parameter, GHashTable *names, GError **error) {
    if (!claim_name(names, parameter->name, "parameter", error) ||
        (!same(parameter->key, parameter->name) &&
         !claim_name(names, parameter->key, "parameter", error)))
        return false;
    if ((unsigned)parameter->kind > KSWEEP_TEXT_PARAMETER || parameter->least > parameter->most)
        return contradiction(error, "its parameter %s can have no value", parameter->name);
    g_autoptr(GError) wrong = NULL;
    if (*parameter->fallback)
        g_free(axis_parse(&(Axis){.parameter = parameter}, parameter->fallback, &wrong));
    return !wrong || contradiction(error, "the default of its parameter %s is no value of it: %s",
                                   parameter->name, wrong->message);
}

/* The size of a generated matrix comes with `matrices`. */
static bool choose_size(Description *description, GError **error) {
    ksweep_parameter *first_integer = NULL, *named = NULL;
    for (size_t i = 0; i < description->parameter_count; i++) {
        ksweep_parameter *parameter = &description->parameters[i];
        bool says_so =
            parameter->is_size || same(parameter->name, "size") || same(parameter->key, "sizes");
        if (says_so && (named || description->takes_matrices))
            return contradiction(error, "it has two sizes, of which %s is one", parameter->name);
        if (says_so)
            named = parameter;
        if (!first_integer && parameter->kind == KSWEEP_INTEGER_PARAMETER && parameter->least > 0)
            first_integer = parameter;
    }
    ksweep_parameter *size = named ? named : first_integer;
    if (size && !description->takes_matrices)
        size->is_size = true;
    return true;
}

static bool add_parameter(const ksweep_parameter *given, GHashTable *names,
                          Description *description, GError **error) {
    ksweep_parameter *parameter = &description->parameters[description->parameter_count++];
    *parameter = complete_parameter(*given);
    return check_parameter(parameter, names, error);
}

static bool read_parameters(const ksweep_workload *plugin, GHashTable *names,
                            Description *description, GError **error) {
    description->parameters = g_new(ksweep_parameter, MOST_DECLARED + 1);
    for (const ksweep_parameter *given = plugin->parameters; given && given->name; given++) {
        if (description->parameter_count == MOST_DECLARED)
            return contradiction(error, "it has over %d parameters; does their list end with {0}?",
                                 MOST_DECLARED);
        if (!add_parameter(given, names, description, error))
            return false;
    }
    if (plugin->takes_matrices &&
        !add_parameter(&matrix_ordering_parameter, names, description, error))
        return fail_within(error, "it takes matrices, which have `orderings` already, so ");
    return choose_size(description, error);
}

static bool read_metrics(const ksweep_metric_kind *metrics, GHashTable *names,
                         Description *description, GError **error) {
    for (const ksweep_metric_kind *given = metrics; given && given->name; given++) {
        if (description->metric_count == MOST_DECLARED)
            return contradiction(error, "it has over %d metrics; does their list end with {0}?",
                                 MOST_DECLARED);
        if (!claim_name(names, given->name, "metric", error))
            return false;
        description->metrics[description->metric_count++] =
            (ksweep_metric_kind){given->name, or_else(given->label, given->name)};
    }
    return true;
}

static bool check_precisions(const ksweep_workload *plugin, const char *names, GError **error) {
    g_auto(GStrv) words = g_strsplit(names, " ", -1);
    for (char **word = words; *word; word++) {
        if (!**word)
            continue;
        const Precision *precision = precision_find(*word, NULL);
        if (!precision || !same(precision->name, *word))
            return contradiction(error, "its precision \"%s\" is none of ksweep's", *word);
        if (!plugin->raw && (precision->parts > 1 || precision->kind != FLOATING))
            return contradiction(error, "only a raw workload can have the precision %s", *word);
    }
    return true;
}

static bool check_functions(const ksweep_workload *plugin, GError **error) {
    if (!plugin->describe)
        return contradiction(error, "it has no `describe`");
    if (!plugin->reference == !plugin->check)
        return contradiction(error, "it needs either a `reference` or a `check`");
    if (plugin->raw && (!plugin->fill || !plugin->check))
        return contradiction(error, "it is raw, so it needs `fill` and `check`");
    return true;
}

static bool check_throughput(const Description *description, GHashTable *names, GError **error) {
    const char *column = description->throughput;
    if (same(column, "gbytes_s") || same(column, "gflops") || same(column, "time_s"))
        return true;
    if (!description->metric_count || !*description->throughput_label)
        return contradiction(error, "its throughput \"%s\" needs a metric to count, and a label",
                             column);
    return claim_name(names, column, "throughput", error);
}

bool description_of(const ksweep_workload *plugin, bool built_in, Description *description,
                    GError **error) {
    g_autofree char *spaced = g_strdup_printf(" %s ", or_else(plugin->precisions, "f32 f64"));
    g_autofree char *extension = text_slug(or_else(plugin->saved_extension, "txt"));
    *description = (Description){.name = or_else(plugin->name, ""),
                                 .summary = or_else(plugin->summary, ""),
                                 .throughput = or_else(plugin->throughput, "gbytes_s"),
                                 .throughput_label = or_else(plugin->throughput_label, ""),
                                 .saved_extension = intern(extension),
                                 .precisions = intern(spaced),
                                 .declarations = "",
                                 .takes_matrices = plugin->takes_matrices,
                                 .metrics = g_new(ksweep_metric_kind, MOST_DECLARED)};
    g_autoptr(GHashTable) names = g_hash_table_new(g_str_hash, g_str_equal);
    return (built_in || check_functions(plugin, error)) &&
           check_precisions(plugin, spaced, error) &&
           read_metrics(plugin->takes_matrices ? matrix_metrics : NULL, names, description,
                        error) &&
           read_metrics(plugin->metrics, names, description, error) &&
           read_parameters(plugin, names, description, error) &&
           check_throughput(description, names, error);
}
