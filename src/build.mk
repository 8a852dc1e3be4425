# $(B) is laid out as an installed copy is (bin, include, lib, share), and may be moved.
B ?= build
CFLAGS ?= -O3 -g
WERROR ?= -Werror
NVCC ?= $(firstword $(shell command -v nvcc) $(wildcard $(CUDA_HOME)/bin/nvcc /usr/local/cuda/bin/nvcc))
PRECISIONS := f32 f64 c32 c64 tf32 f16 bf16 u32 u64 i32 i64
MAKEFLAGS += --no-builtin-rules
.DELETE_ON_ERROR:
.SECONDARY:

package = $(patsubst -I%,-isystem %,$(shell pkg-config $1 2>/dev/null))
LIBRARIES := glib-2.0 jansson libconfig hwloc
ifeq ($(filter deps clean dist uninstall library install-library test-library test-windows test-arm32 test-arm64,$(MAKECMDGOALS))$(shell pkg-config --exists $(LIBRARIES) && echo found),)
$(error $(shell pkg-config --exists --short-errors --print-errors $(LIBRARIES) 2>&1 | head -n 1). `make deps` installs what is needed; docs/installing.md has other ways)
endif
WARNINGS := -Wall -Wextra -Wshadow -Wformat=2 -Wundef -Wvla -Wno-unused-parameter \
    -Wno-missing-field-initializers -Wno-pass-failed $(WERROR)
C_OPTIONS := -std=gnu17 $(WARNINGS) -Wpedantic -Wstrict-prototypes -Wmissing-prototypes -D_GNU_SOURCE \
    -Isrc -Iinclude -fopenmp -fPIC
# RHEL 9 has this GLib, so what a later one added is an error.
C_OPTIONS += -DGLIB_VERSION_MIN_REQUIRED=GLIB_VERSION_2_68 -DGLIB_VERSION_MAX_ALLOWED=GLIB_VERSION_2_68
# Without contraction, generated inputs are the same on every processor.
CORE_OPTIONS := $(C_OPTIONS) -ffp-contract=off $(call package,--cflags $(LIBRARIES))
KERNEL_OPTIONS := $(C_OPTIONS) -ffp-contract=fast -fvisibility=hidden -fno-plt $(call package,--cflags $(LIBRARIES))
# libarchive is static because its shared build pulls in libxml2 and ICU, which we never call.
ARCHIVE_LIBS ?= -l:libarchive.a -llzma -lzstd -lbz2 -lz -lnettle
LINK_LIBRARIES := $(call package,--libs $(LIBRARIES)) -lm

# The executable, the device modules and the built-in workloads share one library of plain helpers.
SUPPORT := $(B)/lib/ksweep/support.so
SUPPORT_SOURCES := $(wildcard src/base/*.c src/build/*.c src/matrix/*.c src/matrix/*.cpp src/device/*.c) \
    src/workloads/input.c src/workloads/matrices.c
CORE_SOURCES := $(filter-out src/cli/% src/ops/% $(SUPPORT_SOURCES),$(wildcard src/*/*.c src/workloads/problem/*.c))
CLI_SOURCES := $(wildcard src/cli/*.c)
WORKLOADS := $(filter-out problem product,$(notdir $(patsubst %/,%,$(wildcard src/workloads/*/))))
PLUGINS := $(WORKLOADS:%=$(B)/lib/ksweep/%/workload.so)
# $1 is the way from what is linked to lib/ksweep.
with_support = $(SUPPORT) -Wl,-rpath,'$$ORIGIN/$1' $(LINK_LIBRARIES)
# An executable offers plug-ins and kernels their public services, and nothing else.
SERVICES := -Wl,--dynamic-list=src/worker/services.list
objects = $(patsubst %,$(B)/objects/%.o,$1)

# A built-in kernel is a shared object for each precision, exactly as a user's is.
# Most of sorting's serve all keys of a width.
BY_WIDTH := $(addprefix src/workloads/sort/,cpu/ours.c cpu/vqsort.c cpu/ips4o.cpp gpu/%)
precisions_of = $(if $(filter $(BY_WIDTH),$1),u32 u64,$(call types_of,$1))
types_of = f32 f64 $(if $(findstring /spmv/,$1)$(findstring /sptrsv/,$1),c32 c64) $(if $(findstring /gemm/gpu/cublas,$1),tf32 f16 bf16) \
    $(if $(findstring /spmm/,$1),f16 bf16) $(if $(findstring /sort/cpu/,$1),u32 u64 i32 i64)
kernels = $(foreach source,$(wildcard $1),$(foreach precision,$(call precisions_of,$(source)), \
    $(patsubst src/workloads/%,$(B)/lib/ksweep/%-$(precision).so,$(basename $(source)))))
SHARED := $(addprefix $(B)/share/ksweep/,$(wildcard configs/*.cfg configs/*/*.c* configs/*/*.py configs/start/*/* configs/workloads/*/* data/*.mtx data/suite/utilities/* data/suite/*/*/*)) \
    $(patsubst src/workloads/program/%,$(B)/share/ksweep/%,$(wildcard src/workloads/program/harness/*)) \
    $(patsubst src/%,$(B)/share/ksweep/%,$(wildcard src/python/*.py src/python/ksweep/*.py src/python/ksweep/py.typed)) \
    $(B)/share/ksweep/vector/cpu.txt $(B)/share/ksweep/vector/gpu.txt $(B)/share/ksweep/style.gp $(B)/share/ksweep/page.html \
    $(B)/share/ksweep/page.js $(B)/share/ksweep/commit $(B)/share/ksweep/examples/cg.c
PRODUCT := $(B)/ksweep $(SUPPORT) $(PLUGINS) $(B)/lib/ksweep/worker.so $(B)/lib/ksweep/watch.so $(B)/lib/ksweep/curl.so $(SHARED) $(addprefix $(B)/,$(wildcard include/ksweep/*.h)) \
    $(call kernels,src/workloads/*/cpu/*.c src/workloads/*/cpu/*.cpp)

ifneq ($(NVCC),)
CUDA_ROOT := $(abspath $(dir $(realpath $(shell command -v $(NVCC))))..)
CUDA_TARGET := $(firstword $(wildcard $(CUDA_ROOT)/targets/*-linux) $(CUDA_ROOT))
CUDA_LIB := $(firstword $(wildcard $(CUDA_TARGET)/lib64 $(CUDA_ROOT)/lib64) $(CUDA_TARGET)/lib)
CUDA_INCLUDE := $(if $(filter /usr,$(CUDA_ROOT)),,-isystem $(CUDA_TARGET)/include)
CUDA_LINK := -L$(CUDA_LIB) -Wl,-rpath,$(CUDA_LIB),--as-needed -L$(CUDA_LIB)/stubs -lcudart -lcusparse -lcublas -lcublasLt -lnvrtc -lcuda
# Machine code for each GPU, and PTX of the last for newer ones. By default, the common GPUs that the toolkit knows.
known_archs = $(filter $1,$(patsubst sm_%,%,$(shell $(NVCC) --list-gpu-code)))
code_for = $(foreach arch,$1,--generate-code=arch=compute_$(arch),code=sm_$(arch))
ARCHS := $(or $(CUDA_ARCHS),$(shell printf '%s\n' $(call known_archs,70 75 80 86 89 90 100 120) | sort -n))
CUDA_OPTIONS := -Wno-deprecated-gpu-targets -O3 -std=c++17 -Isrc -Iinclude $(if $(WERROR),-Werror all-warnings) -Xfatbin -compress-all \
    $(call code_for,$(ARCHS)) --generate-code=arch=compute_$(lastword $(ARCHS)),code=compute_$(lastword $(ARCHS)) \
    $(addprefix -Xcompiler ,-fPIC -fopenmp -fvisibility=hidden -Wall -Wextra -Wno-unused-parameter $(WERROR))
PRODUCT += $(B)/lib/ksweep/cuda.so $(call kernels,src/workloads/*/gpu/*.c src/workloads/*/gpu/*.cu)
# The range profiler came with CUDA 12.6.
CUPTI := $(patsubst %/include/cupti_range_profiler.h,%,$(firstword $(wildcard $(addsuffix /include/cupti_range_profiler.h,$(CUDA_TARGET) $(CUDA_ROOT)/extras/CUPTI))))
PRODUCT += $(if $(CUPTI),$(B)/lib/ksweep/cupti.so)
endif

# OPENCL= builds without it.
OPENCL ?= $(call package,--libs OpenCL)
CLBLAST := $(and $(OPENCL),$(call package,--libs clblast))
ifneq ($(OPENCL),)
PRODUCT += $(B)/lib/ksweep/opencl.so $(B)/lib/ksweep/opencl-loader.so $(call kernels,src/workloads/*/opencl/generated.c $(if $(CLBLAST),src/workloads/*/opencl/clblast.c))
endif

# LIBXSMM= builds without it. Release 1 is static, and calls a BLAS for products that we never give it.
LIBXSMM ?= $(or $(call package,--cflags --libs --static libxsmmnoblas),$(call package,--cflags --libs libxsmm))
ifneq ($(LIBXSMM),)
$(B)/objects/kernels/gemm/cpu/libxsmm-%.o: OWN_OPTIONS = -DWITH_LIBXSMM $(filter-out -l% -L%,$(LIBXSMM))
$(B)/lib/ksweep/gemm/cpu/libxsmm-%.so: OWN_LIBRARIES = -Wl,--gc-sections,--exclude-libs=ALL,--start-group $(LIBXSMM) -Wl,--end-group
endif

# For the provenance, and as the compiler of users' kernels.
IDENTITY := -DKSWEEP_CXX='"$(notdir $(lastword $(CXX)))"' -DKSWEEP_CC='"$(notdir $(lastword $(CC)))"' \
    -DKSWEEP_BUILT_WITH='"$(shell $(CC) --version 2>/dev/null | head -n 1) $(CFLAGS)"' \
    -DKSWEEP_CUDA_BUILT_WITH='"$(if $(NVCC),$(shell $(NVCC) --version | grep release) -O3)"'

.PHONY: all demo clean
.DEFAULT_GOAL := all
all: $(PRODUCT)

# Everything is built again when the compilers or their options change.
SETTINGS := $(B)/objects/settings
ifneq ($(file <$(SETTINGS)),$(strip $(IDENTITY) $(CORE_OPTIONS) $(CUDA_OPTIONS) $(LDFLAGS) $(LIBXSMM)))
$(shell mkdir -p $(B)/objects && find $(B)/objects -name '*.d' -delete)
$(file >$(SETTINGS),$(strip $(IDENTITY) $(CORE_OPTIONS) $(CUDA_OPTIONS) $(LDFLAGS) $(LIBXSMM)))
endif

# Shows what is made, and with V=1 how.
making = @mkdir -p $(@D)$(if $(V),,; echo "  $@")
Q := $(if $(V),,@)

include src/ops/build.mk

$(B)/bin/ksweep: $(call objects,$(CLI_SOURCES) $(CORE_SOURCES)) $(SUPPORT)
	$(making)
	$(Q)$(CC) $(CFLAGS) $(LDFLAGS) -fopenmp $(SERVICES) -o $@ $(filter %.o,$^) $(call with_support,../lib/ksweep)

# The worker again, for a Python interpreter to load.
$(B)/lib/ksweep/worker.so: $(call objects,$(filter src/worker/% src/job/% src/journal/result.c src/workloads/%,$(CORE_SOURCES))) $(SUPPORT)
	$(making)
	$(Q)$(CC) $(CFLAGS) $(LDFLAGS) -shared -fopenmp -Wl,--version-script=src/worker/services.map -o $@ $(filter %.o,$^) $(call with_support,.)

$(SUPPORT): $(call objects,$(SUPPORT_SOURCES))
	$(making)
	$(Q)$(CC) $(CFLAGS) $(LDFLAGS) -shared -fopenmp -Wl,-soname,support.so,-Bsymbolic-functions,--exclude-libs=ALL -o $@ $^ \
	    $(LINK_LIBRARIES) $(ARCHIVE_LIBS) -lisal -lmetis -lstdc++

define plugin_rule
$(B)/lib/ksweep/$1/workload.so: $(call objects,$(wildcard src/workloads/$1/*.c)) $(SUPPORT)
	$$(making)
	$(Q)$(CC) $(CFLAGS) $(LDFLAGS) -shared -fopenmp -Wl,-soname,workload-$1.so,-Bsymbolic -o $$@ $$(filter %.o,$$^) $$(call with_support,..)
endef
$(foreach workload,$(WORKLOADS),$(eval $(call plugin_rule,$(workload))))
$(filter %/spmv/workload.so %/spmm/workload.so,$(PLUGINS)): $(call objects,$(wildcard src/workloads/product/*.c))

# It is loaded into compilers, so it is plain whatever CFLAGS say.
$(B)/lib/ksweep/watch.so: src/build/watch/preload.c src/build/watch/events.h $(SETTINGS)
	$(making)
	$(Q)$(CC) $(filter-out -fopenmp -Wpedantic -Wmissing-prototypes,$(C_OPTIONS)) -O2 -U_FORTIFY_SOURCE -shared -o $@ $< -ldl

$(B)/ksweep: $(B)/bin/ksweep
	$(Q)ln -sf bin/ksweep $@

$(B)/objects/%.c.o: %.c $(SETTINGS)
	$(making)
	$(Q)$(CC) $(CORE_OPTIONS) $(CFLAGS) $(OWN_OPTIONS) -MMD -MP -c -o $@ $<

$(call objects,src/run/builds.c src/build/toolchain.c): OWN_OPTIONS = $(IDENTITY)
# The ceilings must be the same whatever CFLAGS say.
$(call objects,src/device/cpu_peak.c): OWN_OPTIONS = -O2 -ffp-contract=fast -fno-sanitize=all
$(call objects,src/device/cpu_streams.c): OWN_OPTIONS = -O3 -fno-sanitize=all
$(call objects,src/base/curl/transfer.c): OWN_OPTIONS = $(call package,--cflags libcurl)
$(B)/objects/src/device/cuda/%: OWN_OPTIONS = $(CUDA_INCLUDE)

$(B)/objects/%.cpp.o: %.cpp $(SETTINGS)
	$(making)
	$(Q)$(CXX) -std=c++17 $(WARNINGS) -Isrc -fPIC $(CFLAGS) -MMD -MP -c -o $@ $<

$(B)/objects/%.cu.o: %.cu $(SETTINGS)
	$(making)
	$(Q)$(NVCC) $(CUDA_OPTIONS) -MMD -MP -c -o $@ $<

# Modules find the library of helpers loaded already.
$(B)/lib/ksweep/curl.so: $(call objects,src/base/curl/transfer.c)
	$(making)
	$(Q)$(CC) $(CFLAGS) $(LDFLAGS) -shared -o $@ $^ $(call package,--libs libcurl)

$(B)/lib/ksweep/cuda.so: $(call objects,$(wildcard src/device/cuda/*.c src/device/cuda/*.cu))
	$(making)
	$(Q)$(CC) $(CFLAGS) $(LDFLAGS) -shared -fopenmp -o $@ $^ $(CUDA_LINK) -lstdc++

$(call objects,src/device/cuda/cupti/count.c): OWN_OPTIONS = $(CUDA_INCLUDE) -isystem $(CUPTI)/include -isystem src/device/cuda/cupti
$(B)/lib/ksweep/cupti.so: $(call objects,src/device/cuda/cupti/count.c)
	$(making)
	$(Q)$(CC) $(CFLAGS) $(LDFLAGS) -shared -o $@ $^ $(CUDA_LINK) -L$(CUPTI)/lib64 -Wl,-rpath,$(CUPTI)/lib64 -lcupti \
	    -L$(CUDA_ROOT)/lib64/stubs -lcuda

$(B)/lib/ksweep/opencl.so: $(call objects,$(wildcard src/device/opencl/*.c))
$(B)/lib/ksweep/opencl-loader.so: $(call objects,src/device/opencl/loader/loader.c)
$(B)/lib/ksweep/opencl.so $(B)/lib/ksweep/opencl-loader.so:
	$(making)
	$(Q)$(CC) $(CFLAGS) $(LDFLAGS) -shared -fopenmp -o $@ $^ $(OPENCL) -lm

# A kernel's object is part of a run's fingerprint, so it is stripped of what differs between builds.
define kernel_rules
$(B)/objects/kernels/%-$1.o: src/workloads/%.c $(SETTINGS)
	$$(making)
	$(Q)$(CC) $(KERNEL_OPTIONS) $(CUDA_INCLUDE) $(CFLAGS) $$(OWN_OPTIONS) -DKSWEEP_$2 -g0 -MMD -MP -c -o $$@ $$<
$(B)/objects/kernels/%-$1.o: src/workloads/%.cpp $(SETTINGS)
	$$(making)
	$(Q)$(CXX) -std=c++17 $(WARNINGS) -Isrc -Iinclude -fopenmp -fPIC -fvisibility=hidden $(CFLAGS) -DKSWEEP_$2 -g0 -MMD -MP -c -o $$@ $$<
$(B)/objects/kernels/%-$1.o: src/workloads/%.cu $(SETTINGS)
	$$(making)
	$(Q)$(NVCC) $(CUDA_OPTIONS) -DKSWEEP_$2 -MMD -MP -c -o $$@ $$<
endef
$(foreach precision,$(PRECISIONS),$(eval $(call kernel_rules,$(precision),$(shell echo $(precision) | tr a-z A-Z))))

$(B)/lib/ksweep/%.so: $(B)/objects/kernels/%.o
	$(making)
	$(Q)$(CC) $(CFLAGS) $(LDFLAGS) -shared -fopenmp -s -Wl,--build-id=none -o $@ $^ \
	    $(if $(findstring /gpu/,$@),$(CUDA_LINK) -lstdc++) $(if $(findstring /opencl/,$@),$(if $(findstring clblast,$@),$(CLBLAST)) $(OPENCL)) $(OWN_LIBRARIES) -lm

$(B)/lib/ksweep/sort/cpu/ips4o-%.so: OWN_LIBRARIES = -lstdc++ -latomic

# Our tuned kernels are thin callers of libksweep.
$(call kernels,src/workloads/*/cpu/ours.c): $(CPU_LIBRARY)
$(call kernels,src/workloads/*/gpu/ours.c): $(CPU_LIBRARY) $(CUDA_LIBRARY)
$(call kernels,src/workloads/*/?pu/ours.c): private OWN_LIBRARIES = -Wl,-rpath,'$$ORIGIN/../../..'

# These kernels call into their plug-in, which a worker has loaded before them.
$(call kernels,src/workloads/vector/*/*.c): $(B)/lib/ksweep/vector/workload.so
# CUB's sorts of integers and pairs are slow to build. Without CUDA_ARCHS, they are for Hopper and this machine's GPUs.
OWN_ARCHS = $(or $(CUDA_ARCHS),$(call known_archs,90 $(subst .,,$(shell nvidia-smi --query-gpu=compute_cap --format=csv,noheader 2>/dev/null))))
$(B)/lib/ksweep/sort/gpu/cub-u32.so: $(B)/objects/kernels/sort/gpu/cub/others-32.o
$(B)/lib/ksweep/sort/gpu/cub-u64.so: $(B)/objects/kernels/sort/gpu/cub/others-64.o
$(B)/objects/kernels/sort/gpu/cub/others-%.o: src/workloads/sort/gpu/cub/others.cu $(SETTINGS)
	$(making)
	$(Q)$(NVCC) $(filter-out --generate-code=%,$(CUDA_OPTIONS)) $(call code_for,$(or $(OWN_ARCHS),$(lastword $(ARCHS)))) -DKSWEEP_U$* -MMD -MP -c -o $@ $<

copy = $(making) && cp $< $@
$(B)/include/%: include/% ; $(copy)
$(B)/share/ksweep/configs/%: configs/% ; $(copy)
$(B)/share/ksweep/data/%: data/% ; $(copy)
$(B)/share/ksweep/examples/%: examples/% ; $(copy)
$(B)/share/ksweep/vector/%: src/workloads/vector/templates/% ; $(copy)
$(B)/share/ksweep/python/%: src/python/% ; $(copy)
$(B)/share/ksweep/harness/%: src/workloads/program/harness/% ; $(copy)
$(B)/share/ksweep/%: plots/% ; $(copy)
$(B)/share/ksweep/%: src/report/% ; $(copy)

# Apart from the program, so that a commit alone makes no result outdated. A source archive has the file.
COMMIT := $(shell cat commit 2>/dev/null || { test -e .git && git describe --always --dirty --abbrev=12 --exclude='*' 2>/dev/null; })
.PHONY: always
$(B)/share/ksweep/commit: $(if $(filter x$(COMMIT),x$(file <$(B)/share/ksweep/commit)),,always)
	@mkdir -p $(@D) && echo '$(COMMIT)' > $@

demo: all
	$(B)/ksweep run configs/demo.cfg --out results/demo

clean:
	rm -rf $(B)

-include $(shell find $(B)/objects -name '*.d' 2>/dev/null)
