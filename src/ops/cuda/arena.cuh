/* A plan's memory on the GPU. While a plan is made, a CUDA call that fails throws its error, and
 * device.cu catches that. */
#pragma once

#include "device/cuda/memory.h"
#include "ops/plan.h"

#include <algorithm>
#include <vector>

static inline void require(cudaError_t status) {
    if (status != cudaSuccess)
        throw status;
}

/* Arrays that are freed together, in the order of the plan's stream. While they last, they count in
 * its bytes. */
struct Arena {
    explicit Arena(ksweep_plan *owner) : plan(owner) {}
    Arena(const Arena &) = delete;
    Arena &operator=(const Arena &) = delete;

    ~Arena() {
        for (void *array : arrays)
            gpu_free(array, plan->stream);
        plan->bytes -= bytes;
    }

    template <typename Element = char> Element *allocate(size_t count) {
        const size_t size = std::max<size_t>(count, 1) * sizeof(Element);
        arrays.reserve(arrays.size() + 1);
        void *array = nullptr;
        const cudaError_t status = gpu_allocate(&array, size, plan->stream);
        if (status == cudaErrorMemoryAllocation) {
            lack_memory(plan->error, plan->bytes + size);
            plan_abandon(plan);
        }
        require(status);
        arrays.push_back(array);
        bytes += size;
        plan->bytes += size;
        return (Element *)array;
    }

    ksweep_plan *const plan;

  private:
    std::vector<void *> arrays;
    size_t bytes = 0;
};

/* A method's state: what it has planned, and the memory that that points into. */
template <typename Planned> struct State {
    Arena memory;
    Planned planned;

    static State &create(ksweep_plan *plan) {
        State *state = new State{Arena(plan), {}};
        plan->state = state;
        return *state;
    }

    static const Planned &of(const ksweep_plan *plan) {
        return ((const State *)plan->state)->planned;
    }

    static void release(ksweep_plan *plan) {
        delete (State *)plan->state;
    }
};
