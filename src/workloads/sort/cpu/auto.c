/* `auto`: see sorter.h. ISA limits it to an instruction set, by its number in isa.h. */
#include "workloads/sort/cpu/sorter.h"

void ksweep_prepare(ksweep_context *context, const ksweep_sort *p) {
    const long isa = ksweep_tuning(context, "ISA", isa_widest());
    if (isa < 0 || isa >= ISAS || !isa_present((Isa)isa))
        ksweep_skip(context, "this processor lacks the instruction set ISA=%ld", isa);
    Sorter *sorter = ksweep_state(context, sizeof *sorter);
    sorter_plan(sorter, p->count, p->payload_bytes, order_of(p->key_kind, p->descending),
                context->threads, (Isa)isa);
    sorter_attach(sorter, ksweep_alloc(context, sorter->workspace_bytes));
    context->memory_bytes = sorter->workspace_bytes;
    ksweep_note(context, "%s", isa_name((Isa)isa));
    if (p->payload_bytes)
        ksweep_flag(context, "stable");
}

void ksweep_run(ksweep_context *context, const ksweep_sort *p) {
    sorter_run(context->state, pairs_in(p), pairs_out(p));
}
