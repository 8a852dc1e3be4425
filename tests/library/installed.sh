#!/bin/bash
# Usage: installed.sh PREFIX
# Builds the example against an installed libksweep in each way, in the current folder.
set -euo pipefail
prefix=$1
example=$prefix/share/ksweep/examples/cg.c
export PKG_CONFIG_PATH=$prefix/lib/pkgconfig

# Prints what it is given, and fails if there is any.
nothing_in() { ! grep . >&2; }

exports_of() { nm -D --defined-only --format=just-symbols "$1" | sort; }
declared=$(grep -o '\bksweep_[a-z_]*(' "$prefix/include/ksweep/ops.h" | tr -d '(' | sort -u)
diff <(exports_of "$prefix/lib/libksweep.so") <(grep -vx ksweep_cuda <<<"$declared")
readelf -d "$prefix/lib/libksweep.so" | awk '/NEEDED/ && !/lib(c|m|g?omp|pthread)\.so|ld-linux/' | nothing_in
nm -Du "$prefix/lib/libksweep.so" | awk '$2 ~ /^(_*(v?f?printf|puts|exit|abort)(_chk)?|stdout|stderr)@/' | nothing_in
nm -g --defined-only "$prefix"/lib/libksweep*.a | awk 'NF == 3 && $3 !~ /ksweep_|^\.gomp_/' | nothing_in
# No variable outlasts a call. Constants that hold addresses are in .data.rel.ro.
size -A "$prefix/lib/libksweep.a" | awk '$1 ~ /^\.t?(data|bss)/ && $1 !~ /rel\.ro/ && $2 > 0' | nothing_in

eval "cc -O2 \"\$example\" $(pkg-config --cflags --libs libksweep) -o cg"
./cg 60

cat >CMakeLists.txt <<'END'
cmake_minimum_required(VERSION 3.20)
project(cg C)
find_package(ksweep 0.1 REQUIRED OPTIONAL_COMPONENTS cuda)
foreach(kind ksweep static)
  add_executable(with_${kind} "${EXAMPLE}")
  target_link_libraries(with_${kind} ksweep::${kind} m)
endforeach()
if(ksweep_cuda_FOUND)
  foreach(kind cuda cuda_static)
    add_executable(with_${kind} "${EXAMPLE}")
    target_compile_definitions(with_${kind} PRIVATE ON_GPU)
    target_link_libraries(with_${kind} ksweep::${kind} CUDA::cublas m)
  endforeach()
endif()
END
cmake -S . -B cmake -DCMAKE_PREFIX_PATH="$prefix" -DEXAMPLE="$example" >/dev/null
cmake --build cmake >/dev/null
cmake/with_ksweep 60 >/dev/null
cmake/with_static 60 >/dev/null

if [[ -e $prefix/lib/libksweep-cuda.so ]]; then
    test "$(exports_of "$prefix/lib/libksweep-cuda.so")" = ksweep_cuda
    test -x cmake/with_cuda_static
    eval "cc -O2 -DON_GPU \"\$example\" $(pkg-config --cflags --libs libksweep-cuda) -lcublas -o cg-gpu"
fi
