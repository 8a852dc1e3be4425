/* What holds for all operations: refusals, threads and streams. */
#include "support.h"

#include <pthread.h>

#ifdef WITH_CUDA
#include <cuda_runtime_api.h>
#endif

#define BAD KSWEEP_BAD_ARGUMENT
#define F64 KSWEEP_TYPE_F64

ON_EACH_DEVICE(a_bad_request_is_refused) {
    const ksweep_options on = {device};
    const ksweep_setting unknown[] = {{"SPEED", 11}, {0}};
    const ksweep_setting too_low[] = {{device ? "PLAN" : "KC", -7}, {0}};
    const ksweep_sparse absent = {F64, 3, 3, 2}, oblong = {F64, 3, 4, 0},
                        negative = {F64, 3, 3, -1};
    ksweep_plan *plan;
    expect_refusal(BAD, "place for the plan",
                   ksweep_gemm_plan(NULL, F64, 1, 1, 1, 1, 1, 1, &on, &error));
    expect_refusal(BAD, "A has a negative size",
                   ksweep_gemm_plan(&plan, F64, -1, 1, 1, 1, 1, 1, &on, &error));
    expect_refusal(BAD, "leading dimension of B is 4, but its rows have 5",
                   ksweep_gemm_plan(&plan, F64, 3, 5, 4, 4, 4, 5, &on, &error));
    expect_refusal(BAD, "larger than any memory",
                   ksweep_gemm_plan(&plan, F64, INT64_MAX, 2, 2, 2, 2, 2, &on, &error));
    expect_refusal(BAD, "99 is no ksweep_datatype",
                   ksweep_gemm_plan(&plan, 99, 1, 1, 1, 1, 1, 1, &on, &error));
    expect_refusal(KSWEEP_UNSUPPORTED, "no gemm in c32",
                   ksweep_gemm_plan(&plan, KSWEEP_TYPE_C32, 1, 1, 1, 1, 1, 1, &on, &error));
    EACH(ksweep_options, options, {device, -1}, {device, .kernel = "quick"},
         {device, .tuning = unknown}, {device, .tuning = too_low}) {
        const char *const messages[] = {"threads is -1", "no kernel quick", "no setting SPEED",
                                        "is -7"};
        expect_refusal(BAD, messages[options - options_all],
                       ksweep_gemm_plan(&plan, F64, 1, 1, 1, 1, 1, 1, options, &error));
    }
    expect_refusal(BAD, "matrix is NULL", ksweep_spmv_plan(&plan, NULL, &on, &error));
    expect_refusal(BAD, "row_start is NULL", ksweep_spmv_plan(&plan, &absent, &on, &error));
    expect_refusal(BAD, "cannot have -1 entries", ksweep_spmv_plan(&plan, &negative, &on, &error));
    expect_refusal(BAD, "leading dimension of Y",
                   ksweep_spmm_plan(&plan, &absent, 8, 8, 7, &on, &error));
    expect_refusal(BAD, "must be square", ksweep_sptrsv_plan(&plan, &oblong, &on, &error));
    expect_refusal(BAD, "0, 4 or 8",
                   ksweep_sort_plan(&plan, F64, 9, 2, KSWEEP_ASCENDING, &on, &error));
    expect_refusal(BAD, "the order must be", ksweep_sort_plan(&plan, F64, 9, 0, 7, &on, &error));
    cr_expect(plan == NULL);
    ksweep_plan_destroy(NULL);
}

ON_EACH_DEVICE(too_little_memory_is_an_error) {
#ifdef __SANITIZE_ADDRESS__
    cr_skip_test("ASan reports so large a request");
#endif
    const int64_t count = sizeof(size_t) > 4 ? INT64_C(1) << 46 : INT32_MAX / 8;
    ksweep_plan *plan;
    ksweep_error error = {0};
    const ksweep_status status = ksweep_sort_plan(
        &plan, F64, count, device ? 0 : 8, KSWEEP_ASCENDING, &(ksweep_options){device}, &error);
    cr_expect(status == KSWEEP_OUT_OF_MEMORY && !plan, "%s", error.message);
    cr_expect(error.wanted_bytes >= (size_t)count);
}

ON_EACH_DEVICE(a_bad_run_is_refused) {
    const double zeros[64] = {0};
    double *x = to_device(device, zeros, sizeof zeros), *y = x + 32;
    Sparse a = sparse_new(device, F64, 20, 20, BANDED);
    sparse_upload(&a);
    ksweep_plan *plan, *sort;
    assert_succeeds(ksweep_spmv_plan(&plan, &a.on_device, &(ksweep_options){device}, &error));
    assert_succeeds(
        ksweep_sort_plan(&sort, F64, 8, 0, KSWEEP_ASCENDING, &(ksweep_options){device}, &error));
    expect_refusal(BAD, "the plan is NULL", ksweep_spmv_run(NULL, NULL, x, NULL, y, &error));
    expect_refusal(BAD, "for spmv, and not for gemm",
                   ksweep_gemm_run(plan, NULL, x, x, NULL, y, &error));
    expect_refusal(BAD, "x is NULL", ksweep_spmv_run(plan, NULL, NULL, NULL, y, &error));
    expect_refusal(BAD, "y is NULL", ksweep_spmv_run(plan, NULL, x, NULL, NULL, &error));
    expect_refusal(BAD, "y is not aligned",
                   ksweep_spmv_run(plan, NULL, x, NULL, (char *)y + 2, &error));
    expect_refusal(BAD, "y overlaps x", ksweep_spmv_run(plan, NULL, x, NULL, x + 19, &error));
    expect_refusal(BAD, "y overlaps x", ksweep_spmv_run(plan, NULL, x + 19, NULL, x, &error));
    expect_refusal(BAD, "keys_out overlaps keys_in",
                   ksweep_sort_run(sort, x, x, NULL, NULL, &error));
    expect_refusal(BAD, "no payloads", ksweep_sort_run(sort, x, y, x + 8, y + 8, &error));
    ksweep_plan *pairs;
    assert_succeeds(
        ksweep_sort_plan(&pairs, F64, 8, 4, KSWEEP_ASCENDING, &(ksweep_options){device}, &error));
    expect_refusal(BAD, "payloads_in is NULL", ksweep_sort_run(pairs, x, y, NULL, NULL, &error));
    ksweep_plan_destroy(pairs);
    if (device)
        expect_refusal(BAD, "x is not in the GPU's memory",
                       ksweep_spmv_run(plan, NULL, zeros, NULL, y, &error));
    cr_expect(ksweep_spmv_run(plan, NULL, x, NULL, x, NULL) == BAD);
    assert_succeeds(ksweep_spmv_run(plan, NULL, x, NULL, x + 20, &error));
    cr_expect(ksweep_plan_bytes(plan) > 0 && *ksweep_plan_summary(plan));
    ksweep_plan_destroy(plan);
    ksweep_plan_destroy(sort);
    sparse_free(&a);
    free_on(device, x);
}

/* The smallest products on the CPU take a way of their own. */
Test(library, a_bad_run_of_a_small_product_is_refused) {
    enum { SIDE = 6, ELEMENTS = SIDE * SIDE };
    double all[3 * ELEMENTS + 1] = {0};
    double *a = all, *b = a + ELEMENTS, *c = b + ELEMENTS;
    ksweep_plan *plan;
    assert_succeeds(ksweep_gemm_plan(&plan, F64, SIDE, SIDE, SIDE, SIDE, SIDE, SIDE, NULL, &error));
    cr_expect(strstr(ksweep_plan_summary(plan), "strips"), "%s", ksweep_plan_summary(plan));
    expect_refusal(BAD, "the plan is NULL", ksweep_gemm_run(NULL, NULL, a, b, NULL, c, &error));
    expect_refusal(BAD, "A is NULL", ksweep_gemm_run(plan, NULL, NULL, b, NULL, c, &error));
    expect_refusal(BAD, "B is NULL", ksweep_gemm_run(plan, NULL, a, NULL, NULL, c, &error));
    expect_refusal(BAD, "C is NULL", ksweep_gemm_run(plan, NULL, a, b, NULL, NULL, &error));
    expect_refusal(BAD, "C overlaps B", ksweep_gemm_run(plan, NULL, a, b, NULL, c - 1, &error));
    expect_refusal(BAD, "C is not aligned",
                   ksweep_gemm_run(plan, NULL, a, b, NULL, (char *)c + 4, &error));
    a[0] = 2;
    b[0] = 3;
    assert_succeeds(ksweep_gemm_run(plan, NULL, a, b, NULL, c, &error));
    cr_expect(c[0] == 6);
    ksweep_plan_destroy(plan);
}

enum { CALLS = 20 };

/* Adds A x to y, CALLS times. */
typedef struct {
    Sparse a;
    Dense x, y;
    int successes;
} Job;

static Job job_new(const ksweep_device *device, int32_t rows) {
    Job job = {sparse_new(device, F64, rows, rows, RAGGED), dense_new(device, F64, rows, 1, 1, 0),
               dense_new(device, F64, rows, 1, 1, 0)};
    dense_randomise(&job.x, &(uint64_t){1});
    dense_randomise(&job.y, &(uint64_t){2});
    sparse_upload(&job.a);
    dense_upload(&job.x);
    dense_upload(&job.y);
    return job;
}

static void job_finish(Job *job) {
    for (int32_t row = 0; row < job->y.rows; row++)
        *dense_at(&job->y, row, 0) += CALLS * sparse_product(&job->a, row, &job->x, 0);
    dense_finish(&job->y, "y");
    dense_finish(&job->x, "x");
    sparse_free(&job->a);
}

static void *plan_and_run(void *data) {
    Job *job = data;
    const double one = 1;
    for (int call = 0; call < CALLS; call++) {
        ksweep_plan *plan;
        ksweep_spmv_plan(&plan, &job->a.on_device, &(ksweep_options){job->a.device, 2}, NULL);
        const ksweep_status status =
            ksweep_spmv_run(plan, NULL, job->x.data, &one, job->y.data, NULL);
        job->successes += status == KSWEEP_SUCCESS;
        ksweep_plan_destroy(plan);
    }
    return NULL;
}

ON_EACH_DEVICE(separate_threads_use_separate_plans) {
    enum { THREADS = 3 };
    Job jobs[THREADS];
    pthread_t threads[THREADS];
    for (int i = 0; i < THREADS; i++)
        jobs[i] = job_new(device, 1500 + 100 * i);
    for (int i = 0; i < THREADS; i++)
        cr_assert(pthread_create(&threads[i], NULL, plan_and_run, &jobs[i]) == 0);
    for (int i = 0; i < THREADS; i++) {
        pthread_join(threads[i], NULL);
        cr_expect(jobs[i].successes == CALLS);
        job_finish(&jobs[i]);
    }
}

#ifdef WITH_CUDA
/* The first run with a beta allocates, and here does so within the capture. */
Test(library, gpu_runs_go_on_the_callers_stream) {
    const ksweep_options options = {need_gpu()};
    const double one = 1;
    Job job = job_new(options.device, 3000);
    ksweep_plan *plan, *refused;
    cudaStream_t stream;
    cudaGraph_t graph;
    cudaGraphExec_t replay;
    cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking);
    assert_succeeds(ksweep_spmv_plan(&plan, &job.a.on_device, &options, &error));
    ksweep_plan_set_stream(plan, stream);

    cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal);
    assert_succeeds(ksweep_spmv_run(plan, NULL, job.x.data, &one, job.y.data, &error));
    const ksweep_options capturing = {options.device, .stream = stream};
    expect_refusal(BAD, "captures",
                   ksweep_spmv_plan(&refused, &job.a.on_device, &capturing, &error));
    cr_assert(cudaStreamEndCapture(stream, &graph) == cudaSuccess);
    cudaGraphInstantiateWithFlags(&replay, graph, 0);
    for (int call = 0; call < CALLS; call++)
        cudaGraphLaunch(replay, stream);
    job_finish(&job);
    ksweep_plan_destroy(plan);
}
#endif
