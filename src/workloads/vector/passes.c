#include "workloads/vector/passes.h"

typedef struct {
    const ksweep_vector *p;
    GPtrArray *passes;
    GPtrArray *unused; /* temporaries that have been read, and may be written again */
    void *(*temporary)(void *data);
    void *data;
    bool varies[MOST_NODES];       /* with the element */
    ksweep_slice done[MOST_NODES]; /* with a stride, where an earlier pass has computed a node */
} Splitter;

static Node add_vector(Pass *pass, ksweep_slice slice) {
    pass->p.vectors[pass->e.vector_count] = slice;
    return (Node){OP_VECTOR, pass->e.vector_count++};
}

/* Copies a node into a pass, with all below it that is not yet done. */
static int copy_node(Splitter *splitter, int index, Pass *pass) {
    const ksweep_vector *whole = splitter->p;
    Node node = whole->parsed->nodes[index];
    const int operands = operators[node.op].operands;
    if (node.op == OP_VECTOR) {
        node = add_vector(pass, whole->vectors[node.left]);
    } else if (splitter->done[index].stride) {
        g_ptr_array_add(splitter->unused, splitter->done[index].data);
        node = add_vector(pass, splitter->done[index]);
    } else if (operands) {
        node.left = copy_node(splitter, node.left, pass);
        node.right = operands == 2 ? copy_node(splitter, node.right, pass) : 0;
    }
    pass->e.nodes[pass->e.count] = node;
    return pass->e.count++;
}

/* A pass that computes `root`, so far into the whole problem's output. */
static Pass *add_pass(Splitter *splitter, int root) {
    Pass *pass = g_new(Pass, 1);
    *pass = (Pass){*splitter->p, *splitter->p->parsed};
    pass->e.count = pass->e.vector_count = 0;
    pass->e.updated = -1;
    copy_node(splitter, root, pass);
    pass->p.vector_count = pass->e.vector_count;
    pass->p.parsed = &pass->e;
    g_ptr_array_add(splitter->passes, pass);
    return pass;
}

/* As in an array library, a result is a new array, and never one of the operands. */
static void add_inner_pass(Splitter *splitter, int root) {
    const bool can_reuse =
        splitter->unused->len > 0; /* before this pass's operands are among them */
    Pass *pass = add_pass(splitter, root);
    void *result = can_reuse ? g_ptr_array_steal_index(splitter->unused, 0)
                             : splitter->temporary(splitter->data);
    pass->e.reduction = REDUCE_NONE;
    pass->p.out = splitter->done[root] = (ksweep_slice){"", result, 1};
}

static void add_last_pass(Splitter *splitter) {
    const ksweep_vector *whole = splitter->p;
    const int updated = whole->parsed->updated;
    Pass *pass = add_pass(splitter, whole->parsed->count - 1);
    for (int v = 0; updated >= 0 && v < pass->p.vector_count; v++)
        if (pass->p.vectors[v].name == whole->vectors[updated].name)
            pass->e.updated = v;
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
    const bool root_is_last = !e->reduction || e->reduction == REDUCE_DOT;
    const int inner_nodes = root_is_last ? e->count - 1 : e->count;
    for (int i = 0; i < inner_nodes; i++) {
        const Node *node = &e->nodes[i];
        int operands = operators[node->op].operands;
        splitter->varies[i] = node->op == OP_VECTOR || (operands && splitter->varies[node->left]) ||
                              (operands == 2 && splitter->varies[node->right]);
        if (operands && splitter->varies[i])
            add_inner_pass(splitter, i);
    }
    add_last_pass(splitter);
    return passes;
}
