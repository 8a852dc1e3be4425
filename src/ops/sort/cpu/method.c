/* Sorting on the CPU: see sorter.h. */
#include "ops/cpu/processor.h"
#include "ops/memory.h"
#include "ops/sort/cpu/sorter.h"
#include "ops/sort/kind.h"

static void run(const ksweep_plan *plan, const Operands *operands) {
    const Sorter *sorter = plan->state;
    const Pairs in = {(Key *)operands->in[0], (char *)operands->in[1], sorter->payload_bytes};
    const Pairs out = {operands->out[0], operands->out[1], sorter->payload_bytes};
    sorter_run(sorter, in, out);
}

static void prepare(ksweep_plan *plan, const Request *request) {
    const Isa isa = choose_isa(plan, request);
    const Order order = order_of(kind_of_keys(request->type), request->descending);
    Sorter *sorter = KEEP(plan, Sorter, 1);
    sorter_plan(sorter, request->in[0].cols, request->in[1].element_bytes, order, plan->threads,
                isa);
    sorter_attach(sorter, KEEP(plan, char, sorter->workspace_bytes));
    plan->state = sorter;
    plan->run = run;
    plan_describe(plan, "%s", isa_name(isa));
}

static const Tunable tunables[] = {ISA_TUNABLE, {0}};

DEFINE_METHOD(cpu, sort) = {prepare, NULL, NULL, tunables};
