#include "device/cuda/recording.h"

#include "device/cuda/probes.h"

#include <math.h>

/* Edges have had types since CUDA 12.3, and their functions these names since 13. */
#define HAS_EDGE_TYPES (CUDART_VERSION >= 12030)
#if CUDART_VERSION < 13000
#define cudaStreamGetCaptureInfo cudaStreamGetCaptureInfo_v3
#define cudaGraphGetEdges cudaGraphGetEdges_v2
#define cudaGraphAddDependencies cudaGraphAddDependencies_v2
#define cudaGraphRemoveDependencies cudaGraphRemoveDependencies_v2
#endif

#if HAS_EDGE_TYPES
/* Adds the nodes that whatever is captured next will follow. */
static void note_last_nodes(cudaStream_t stream, GHashTable *last_nodes) {
    enum cudaStreamCaptureStatus status;
    const cudaGraphNode_t *nodes = NULL;
    const cudaGraphEdgeData *edges = NULL;
    size_t count = 0;
    if (cudaStreamGetCaptureInfo(stream, &status, NULL, NULL, &nodes, &edges, &count) !=
        cudaSuccess)
        return;
    for (size_t i = 0; status == cudaStreamCaptureStatusActive && i < count; i++)
        g_hash_table_add(last_nodes, nodes[i]);
}

/* A programmatic launch may start before the kernel ahead of it has ended. Within a call that is
 * the kernel's own affair, but each call must wait for the one before. */
static void separate_calls(cudaGraph_t graph, GHashTable *last_nodes) {
    size_t count = 0;
    cudaGraphGetEdges(graph, NULL, NULL, NULL, &count);
    if (!count)
        return;
    g_autofree cudaGraphNode_t *from = g_new(cudaGraphNode_t, count);
    g_autofree cudaGraphNode_t *to = g_new(cudaGraphNode_t, count);
    g_autofree cudaGraphEdgeData *edges = g_new0(cudaGraphEdgeData, count);
    cudaGraphGetEdges(graph, from, to, edges, &count);
    for (size_t i = 0; i < count; i++) {
        bool is_early = edges[i].type != cudaGraphDependencyTypeDefault || edges[i].from_port;
        if (is_early && g_hash_table_contains(last_nodes, from[i])) {
            cudaGraphRemoveDependencies(graph, &from[i], &to[i], &edges[i], 1);
            cudaGraphAddDependencies(graph, &from[i], &to[i], NULL, 1);
        }
    }
}
#else
static void note_last_nodes(cudaStream_t stream, GHashTable *last_nodes) {}
static void separate_calls(cudaGraph_t graph, GHashTable *last_nodes) {}
#endif

/* What the host may take over one launch, with room for a library's own bookkeeping. It is
 * measured, since a profiler or a slow host makes each launch dearer. */
static double launch_allowance(cudaStream_t stream) {
    static double least = INFINITY;
    if (isinf(least)) {
        cudaGraph_t graph = NULL;
        cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal);
        for (int i = 0; i < 8; i++) {
            double start = seconds_now();
            probe_idle(0, stream);
            least = fmin(least, seconds_now() - start);
        }
        cudaStreamEndCapture(stream, &graph);
        cudaGraphDestroy(graph);
    }
    return fmax(10e-6, 8 * least);
}

static double explained_seconds(cudaStream_t stream, cudaGraph_t graph, int calls) {
    const double launches_for_a_call = 6; /* that finding a library's algorithm may cost */
    size_t nodes = 0;
    cudaGraphGetNodes(graph, NULL, &nodes);
    return launch_allowance(stream) * ((double)nodes + launches_for_a_call * calls);
}

cudaGraphExec_t recording_make(cudaStream_t stream, Call call, int count, double *host_excess,
                               GError **error) {
    cudaGraph_t graph = NULL;
    cudaGraphExec_t recording = NULL;
    g_autoptr(GError) refusal = NULL;
    g_autoptr(GHashTable) last_nodes = g_hash_table_new(NULL, NULL);
    cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal);
    double start = seconds_now();
    for (int i = 0; i < count && call.run(call.data, 1, &refusal); i++)
        if (i + 1 < count && cudaPeekAtLastError() == cudaSuccess)
            note_last_nodes(stream, last_nodes);
    double seconds = seconds_now() - start;
    cudaError_t during = cudaGetLastError(), status = cudaStreamEndCapture(stream, &graph);
    if (during != cudaSuccess)
        status = during;
    if (status == cudaSuccess && !refusal) {
        *host_excess = (seconds - explained_seconds(stream, graph, count)) / count;
        separate_calls(graph, last_nodes);
        /* Not uploaded ahead: with other work between the upload and the launch, an H100 takes 175
         * ns longer over each kernel. */
        status = cudaGraphInstantiate(&recording, graph, 0);
    }
    if (graph)
        cudaGraphDestroy(graph);
    cudaGetLastError();
    if (status != cudaSuccess)
        error_set(error, ERROR_FAILED,
                  "it synchronises, allocates or uses the default stream, so the GPU cannot time "
                  "it (%.200s)",
                  refusal ? refusal->message : cudaGetErrorName(status));
    else if (refusal)
        g_propagate_error(error, g_steal_pointer(&refusal));
    return recording;
}
