/* clang's own CUDA prelude lags behind the toolkit. This much is enough for clang-tidy to read the
 * kernels, with -nocudainc. */
#pragma once

// NOLINTBEGIN(bugprone-reserved-identifier)
#define __CUDACC__
#define __CUDA_RUNTIME_H__
#include <__clang_cuda_builtin_vars.h>
#include <cuda_runtime_api.h>

#include <algorithm>
#include <math.h>

#undef __grid_constant__
#define __grid_constant__

extern "C" unsigned __cudaPushCallConfiguration(dim3, dim3, size_t = 0, void * = nullptr);
extern "C" cudaError_t cudaConfigureCall(dim3, dim3, size_t = 0, void * = nullptr);
template <typename T> cudaError_t cudaFuncSetAttribute(T *, cudaFuncAttribute, int);
template <typename T> cudaError_t cudaFuncGetAttributes(cudaFuncAttributes *, T *);

template <typename T> cudaError_t cudaMemcpyFromSymbol(void *, const T &, size_t);
template <typename... T> cudaError_t cudaLaunchKernelEx(const cudaLaunchConfig_t *, T...);

#define ANYWHERE template <typename T> __host__ __device__
ANYWHERE T min(T, T);
ANYWHERE T max(T, T);
ANYWHERE T __ldg(const T *);
ANYWHERE T __ldcs(const T *);
ANYWHERE T __ldcg(const T *);
ANYWHERE void __stcs(T *, T);
ANYWHERE T __shfl_sync(unsigned, T, int, int = 32);
ANYWHERE T __shfl_up_sync(unsigned, T, int, int = 32);
ANYWHERE T __shfl_down_sync(unsigned, T, int, int = 32);
ANYWHERE T __shfl_xor_sync(unsigned, T, int, int = 32);
ANYWHERE T atomicAdd(T *, T);
ANYWHERE T atomicSub(T *, T);
ANYWHERE T atomicCAS(T *, T, T);
ANYWHERE T atomicMax(T *, T);
ANYWHERE T atomicMin(T *, T);
ANYWHERE T atomicOr(T *, T);
__device__ unsigned __ballot_sync(unsigned, int);
__device__ unsigned __brev(unsigned);
__device__ void *memcpy(void *, const void *, size_t);
__device__ int __clz(int);
__device__ int __clzll(long long);
__device__ long long __double_as_longlong(double);
__device__ double __longlong_as_double(long long);
__device__ int __ffs(int);
__device__ unsigned __isGlobal(const void *);
__device__ unsigned __float_as_uint(float);
__device__ float __uint_as_float(unsigned);
__device__ int __popc(unsigned);
__device__ double exp(double);
__device__ float expf(float);
__device__ double fabs(double);
__device__ double fmax(double, double);
__device__ bool signbit(double);
__device__ long long clock64();
__device__ void __threadfence();
__device__ void __syncwarp(unsigned = ~0U);
__device__ int __syncthreads_or(int);
__device__ float __fdividef(float, float);
__device__ int __any_sync(unsigned, int);
__device__ unsigned atomicInc(unsigned *, unsigned);
__device__ size_t __cvta_generic_to_shared(const void *);
__device__ int __double2hiint(double);
__device__ void *memset(void *, int, size_t);
__device__ unsigned __umulhi(unsigned, unsigned);
__device__ unsigned long long __umul64hi(unsigned long long, unsigned long long);
// NOLINTEND(bugprone-reserved-identifier)
