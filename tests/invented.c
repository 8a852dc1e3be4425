#include "invented.h"

#include "journal/writer.h"
#include "run/records.h"
#include "support.h"

#include <math.h>

static bool no_gpu(const DeviceKind *kind) {
    return false;
}

static json_t *invent_runs(const Case *c, size_t index, Invent *seconds) {
    json_t *runs = json_array();
    for (guint i = 0; i < c->list->variants->len; i++) {
        const char *label = ((Variant *)c->list->variants->pdata[i])->label;
        double time = seconds(index, i);
        if (isnan(time))
            json_array_append_new(runs, json_pack("{ss ss ss}", "run", label, "status", "wrong",
                                                  "reason", "y[3] is <off>"));
        else if (time > 0)
            json_array_append_new(runs, json_pack("{ss ss sf sf sf si s[fff]}", "run", label,
                                                  "status", "ok", "time", time, "low", 0.99 * time,
                                                  "high", 1.01 * time, "calls", 1, "samples",
                                                  0.99 * time, time, 1.01 * time));
    }
    return runs;
}

void invent_results(const char *config, const char *folder, const char *model, Invent *seconds) {
    g_autoptr(GError) error = NULL;
    g_autoptr(Plan) plan = plan_load(config, (PlanSite){no_gpu, false}, &error);
    cr_assert(plan, "%s", error->message);
    g_autoptr(GString) text = record_plan(plan, true);
    g_autoptr(json_t) session = record_session(plan, "1/1");
    g_autoptr(Writer) writer = writer_open(folder, "1/1", NULL);
    cr_assert(writer_begin(writer, text, session, 0, NULL));
    for (guint i = 0; i < plan->cases->len; i++) {
        const Case *c = plan->cases->pdata[i];
        json_int_t entries =
            10 * (c->values[AXIS_SIZE] ? g_ascii_strtoll(c->values[AXIS_SIZE], NULL, 10)
                                       : 1000 * (i + 1L));
        g_autoptr(json_t) group = json_pack(
            "{ss ss ss ss s{sI} sI sI sf sf si so}", "case", c->id.text, "settings",
            c->list->settings.text, "device", c->values[AXIS_DEVICE], "device_name", model, "facts",
            "nnz", entries, "flops", 2 * entries, "bytes", 12 * entries, "bandwidth", 1e12, "peak",
            1e13, "threads", 4, "runs", invent_runs(c, i, seconds));
        cr_assert(writer_append(writer, "group", group, NULL));
    }
}
