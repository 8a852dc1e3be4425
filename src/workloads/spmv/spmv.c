#include "workloads/spmv/spmv.h"

static const BuiltIn kernels[] = {
    {"csr", "cpu", "csr", false, "CSR, vectorised, with the entries shared evenly among threads",
     NULL},
    {"csr", "gpu", "csr", false, "CSR, with the entries shared evenly among blocks, in one launch",
     (const char *const[]){"ITEMS", NULL}},
    {"cusparse-csr", "gpu", "cusparse", true, "cuSPARSE CSR_ALG1, preprocessed", NULL},
    {"cusparse-csr2", "gpu", "cusparse", true, "cuSPARSE CSR_ALG2, preprocessed", NULL},
    {"cusparse-coo", "gpu", "cusparse", true, "cuSPARSE COO_ALG1, preprocessed", NULL},
    {"cusparse-sell", "gpu", "cusparse", true, "cuSPARSE SELL_ALG1, preprocessed",
     (const char *const[]){"SLICE", NULL}},
    {0},
};

static const Option options[] = {
    {"x", "the vector: \"random\", \"ones\", or a file",
     (const char *const[]){"random", "ones", NULL}, true},
    {0},
};

static const char *const facts[][2] = {
    {"nnz", "Entries"}, {"rows", "Rows"}, {"cols", "Columns"}, {0}};

const Workload spmv_workload = {
    .name = "spmv",
    .summary = "sparse matrix times vector, y = A x",
    .input_key = "matrices",
    .input_help =
        "files or patterns, \"suitesparse:Group/Name\", a selection from it, or \"gen:NAME\"",
    .options = options,
    .kernels = kernels,
    .facts = facts,
    .rate = "gflops",
    .find_inputs = spmv_find_inputs,
    .list_inputs = spmv_list_inputs,
    .largest_size = MATRIX_LIMIT,
    .estimate = spmv_estimate,
    .load = spmv_load,
    .unload = spmv_unload,
    .pose = spmv_pose,
    .discard = spmv_discard,
    .fill = spmv_fill,
    .arguments = spmv_arguments,
    .check = spmv_check,
    .save = spmv_save,
    .saved_extension = "mtx",
};
