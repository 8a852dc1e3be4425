#include "workloads/vector/passes.h"

typedef struct {
    const ksweep_vector *p;
    GPtrArray *passes, *unused; /* the second has temporaries */
    void *(*temporary)(void *data);
    void *data;
    bool varies[MOST_NODES];       /* with the element */
    ksweep_slice done[MOST_NODES]; /* with a stride, where an earlier pass has computed a node */
} Splitter;

/* Copies a node into a pass, with all below it that is not yet done. */
static int copy_node(Splitter *splitter, int index, Pass *pass) {
    const ksweep_vector *whole = splitter->p;
    Node node = whole->parsed->nodes[index];
    if (node.op == OP_VECTOR || splitter->done[index].stride) {
        const ksweep_slice *slice =
            node.op == OP_VECTOR ? &whole->vectors[node.left] : &splitter->done[index];
        if (node.op != OP_VECTOR)
            g_ptr_array_add(splitter->unused, slice->data);
        pass->p.vectors[pass->e.vector_count] = *slice;
        node = (Node){OP_VECTOR, pass->e.vector_count++};
    } else if (operators[node.op].operands) {
        node.left = copy_node(splitter, node.left, pass);
        node.right = operators[node.op].operands == 2 ? copy_node(splitter, node.right, pass) : 0;
    }
    pass->e.nodes[pass->e.count] = node;
    return pass->e.count++;
}

static void add_pass(Splitter *splitter, int root, bool last) {
    Pass *pass = g_new(Pass, 1);
    *pass = (Pass){*splitter->p, *splitter->p->parsed};
    pass->e.count = pass->e.vector_count = 0;
    pass->e.reduction = last ? pass->e.reduction : REDUCE_NONE;
    guint unused = splitter->unused->len;
    copy_node(splitter, root, pass);
    pass->p.vector_count = pass->e.vector_count;
    pass->p.parsed = &pass->e;
    /* As in an array library, a result is a new array, and never one of the operands. */
    if (!last)
        pass->p.out = splitter->done[root] =
            (ksweep_slice){"",
                           unused ? g_ptr_array_steal_index(splitter->unused, 0)
                                  : splitter->temporary(splitter->data),
                           1};
    pass->e.updated = -1;
    for (int v = 0; last && splitter->p->parsed->updated >= 0 && v < pass->p.vector_count; v++)
        pass->e.updated =
            pass->p.vectors[v].name == splitter->p->vectors[splitter->p->parsed->updated].name
                ? v
                : pass->e.updated;
    g_ptr_array_add(splitter->passes, pass);
}

GPtrArray *passes_for(const ksweep_vector *p, bool fused, void *(*temporary)(void *data),
                      void *data) {
    const Expression *e = p->parsed;
    GPtrArray *passes = g_ptr_array_new_with_free_func(g_free);
    if (fused) {
        Pass *pass = g_memdup2(&(Pass){*p, *e}, sizeof *pass);
        pass->p.parsed = &pass->e;
        g_ptr_array_add(passes, pass);
        return passes;
    }
    g_autoptr(GPtrArray) unused = g_ptr_array_new();
    g_autofree Splitter *splitter =
        g_memdup2(&(Splitter){p, passes, unused, temporary, data, .varies = {0}}, sizeof *splitter);
    /* The root is part of the last pass, unless that is a reduction other than dot. */
    int apart = e->count - (!e->reduction || e->reduction == REDUCE_DOT);
    for (int i = 0; i < apart; i++) {
        const Node *node = &e->nodes[i];
        int operands = operators[node->op].operands;
        splitter->varies[i] = node->op == OP_VECTOR || (operands && splitter->varies[node->left]) ||
                              (operands == 2 && splitter->varies[node->right]);
        if (operands && splitter->varies[i])
            add_pass(splitter, i, false);
    }
    add_pass(splitter, e->count - 1, true);
    return passes;
}
