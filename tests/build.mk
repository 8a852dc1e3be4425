TEST_OPTIONS := $(filter-out -Wpedantic -Wmissing-prototypes,$(CORE_OPTIONS)) $(call package,--cflags criterion)
TESTS := $(B)/bin/ksweep-tests $(B)/bin/replay $(B)/standin/cuda.so
SANITIZERS := -fsanitize=address,undefined -fno-sanitize-recover=all -fno-omit-frame-pointer
FUZZ_SECONDS ?= 60

.PHONY: tests test test-plain test-sanitized test-slurm test-install test-neon fuzz run-fuzzers
tests: all $(TESTS)

# One after the other, since each uses all cores.
test: test-plain
	@$(MAKE) --no-print-directory test-sanitized

# FILTER='report/*' picks tests. Each skipped one is shown with its reason.
test-plain: tests
	$(B)/bin/ksweep-tests $(if $(FILTER),--filter='$(FILTER)') --tap=$(B)/tests.tap
	@awk '/# SKIP test was skipped/ { next } /# SKIP/ { print; skipped++; next } /^ok/ { passed++ } \
	    /^not ok/ { failed++ } END { printf "%d passed, %d failed, %d skipped\n", passed, failed, skipped }' $(B)/tests.tap

# Workers have nobody to show a report to, so all reports go to files.
test-sanitized:
	@rm -f $(B)/sanitized/report.*
	ASAN_OPTIONS=handle_segv=0:log_path=$(abspath $(B))/sanitized/report \
	    $(MAKE) --no-print-directory test-plain B=$(B)/sanitized CFLAGS='-O1 -g $(SANITIZERS)' NVCC= ; \
	    passed=$$?; ! cat $(B)/sanitized/report.* 2>/dev/null && exit $$passed

# Needs root, and the Slurm packages that .ci/run lists.
test-slurm: tests
	tests/cluster.sh $(B)/bin/ksweep-tests --filter='$(or $(FILTER),slurm/*)' -j1

# Needs gcc-aarch64-linux-gnu, libc6-dev-arm64-cross and qemu-user.
test-neon: $(B)/bin/neon-F32 $(B)/bin/neon-F64
	for check in $^; do qemu-aarch64 -L /usr/aarch64-linux-gnu $$check && aarch64-linux-gnu-objdump -d $$check | grep -qw fmla || exit; done

$(B)/bin/neon-%: tests/kernels/alone.c $(wildcard src/workloads/gemm/cpu/* src/device/*isa.h)
	$(making)
	$(Q)aarch64-linux-gnu-gcc $(KERNEL_OPTIONS) -O2 -DKSWEEP_$* -o $@ $< src/workloads/gemm/cpu/packed.c

# Two whole builds. What they leave out, other GPU architectures and CUDA, the usual build covers.
test-install:
	tests/install.sh archive $(if $(NVCC),NVCC=$(NVCC) CUDA_ARCHS=80)
	tests/install.sh clone NVCC= CC=clang CXX=clang++

$(B)/objects/tests/%.c.o: CORE_OPTIONS := $(TEST_OPTIONS)

# Some tests call into these parts of the plug-ins.
PLUGIN_PARTS := $(wildcard src/workloads/vector/*.c) src/workloads/sort/keys.c src/workloads/sort/order.c

$(B)/bin/ksweep-tests: $(call objects,$(wildcard tests/*.c) $(CORE_SOURCES) $(PLUGIN_PARTS)) $(SUPPORT)
	$(making)
	$(Q)$(CC) $(CFLAGS) $(LDFLAGS) -fopenmp $(SERVICES) -o $@ $(filter %.o,$^) $(call with_support,../lib/ksweep) \
	    $(call package,--libs criterion)

$(B)/bin/replay: $(call objects,tests/bench/replay.c $(wildcard src/search/*.c)) $(SUPPORT)
	$(making)
	$(Q)$(CC) $(CFLAGS) $(LDFLAGS) -fopenmp -o $@ $(filter %.o,$^) $(call with_support,../lib/ksweep)

$(B)/standin/cuda.so: $(call objects,tests/standin/backend.c)
	$(making)
	$(Q)$(CC) $(CFLAGS) $(LDFLAGS) -shared -o $@ $^

# Needs clang, with libFuzzer and OpenMP: libclang-rt-dev and libomp-dev.
fuzz:
	@$(MAKE) --no-print-directory run-fuzzers B=$(B)/fuzz CC=clang CXX=clang++ NVCC= \
	    CFLAGS='-O1 -g $(SANITIZERS) -fsanitize=fuzzer-no-link'

FUZZERS := $(basename $(notdir $(wildcard tests/fuzz/*.c)))
seeds_matrix := tests/fixtures/matrices
seeds_config := tests/fixtures/configs configs
seeds_expression := tests/fuzz/expression-seeds
seeds_journal := tests/fuzz/journal-seeds
run-fuzzers: $(addprefix run-fuzzer-,$(FUZZERS))

run-fuzzer-%: $(B)/bin/fuzz-% $(SHARED)
	@mkdir -p $(B)/corpus/$*
	$< -max_total_time=$(FUZZ_SECONDS) -max_len=8192 -timeout=20 -rss_limit_mb=8192 -verbosity=0 \
	    $(FUZZ_OPTIONS) -print_final_stats=1 -artifact_prefix=$(B)/$*- $(B)/corpus/$* $(seeds_$*)

$(B)/bin/fuzz-%: $(call objects,tests/fuzz/%.c $(CORE_SOURCES) $(PLUGIN_PARTS)) $(SUPPORT) $(PLUGINS)
	$(making)
	$(Q)$(CC) $(CFLAGS) $(LDFLAGS) -fsanitize=fuzzer -fopenmp $(SERVICES) -o $@ $(filter %.o,$^) $(call with_support,../lib/ksweep)

# Needs the packages that .ci/run lists.
CLANG_TIDY ?= clang-tidy-19
CODE := $(shell find src include tests configs data -name '*.[ch]' -o -name '*.cu' -o -name '*.cuh' -o -name '*.hpp' -o -name '*.cpp')
KERNEL_CODE := $(wildcard src/workloads/*/?pu/* src/workloads/*/opencl/* src/workloads/spmm/tiles/*.cu tests/kernels/*.c* configs/*/*.c* configs/*/*/*.c*)
PROGRAM_CODE := $(filter data/% %/harness/suite.c configs/start/program/%,$(CODE))
# clang cannot parse CUB without its own CUDA prelude, nor examples without MKL or their workload's fields.
UNTIDIED := src/workloads/sort/gpu/cub% configs/mkl/% configs/softmax/with_cuda.cu
UNTIDIED += $(if $(NVCC),,%.cu src/device/cuda/% $(wildcard src/workloads/*/gpu/*))
TIDIED := $(filter %.c %.cpp %.cu,$(filter-out $(UNTIDIED),$(CODE)))
LAYER := src/python/__main__.py $(wildcard src/python/ksweep/*.py)
EXAMPLES := $(wildcard configs/*/*.py configs/*/*/*.py)
SCRIPTS := $(wildcard tests/bench/*.py) $(LAYER) $(EXAMPLES) $(wildcard tests/kernels/*.py)
TIDY_CUDA := -x cuda --cuda-host-only -nocudainc -nocudalib -std=c++17 -Isrc -Iinclude -include tests/cuda-for-tidy.h
tidy_options = $(if $(filter %.cu,$1),$(TIDY_CUDA),$(if $(filter %.cpp,$1),-std=c++17 -Isrc -Iinclude -fopenmp, \
    $(if $(filter $(KERNEL_CODE),$1),$(KERNEL_OPTIONS),$(TEST_OPTIONS) $(IDENTITY)))) \
    $(if $(filter $(KERNEL_CODE),$1),$(if $(filter $(BY_WIDTH),$1),-DKSWEEP_U64,$(if $(filter configs/search/%,$1),-DKSWEEP_F32,-DKSWEEP_F64)) -Iconfigs/start/workload) \
    $(if $(filter $(PROGRAM_CODE),$1),-DMINI_DATASET -Idata/suite/utilities -Idata/suite/algebra/matmul) $(CUDA_INCLUDE) -w \
    -idirafter $(shell clang -print-resource-dir)/include

MYPY := mypy --strict --ignore-missing-imports --cache-dir $(B)/mypy

.PHONY: lint format lint-format lint-scripts
lint: lint-format lint-scripts $(addprefix tidy/,$(TIDIED))
format: ; @clang-format -i $(CODE) && ruff format -q --line-length 100 $(SCRIPTS)
lint-format: ; @clang-format --dry-run -Werror $(CODE)
tidy/%: ; @$(CLANG_TIDY) --quiet $* --extra-arg=-fno-caret-diagnostics -- $(call tidy_options,$*)
lint-scripts:
	shellcheck -x .ci/run packaging/*.*sh tests/*.sh
	ruff check -q --no-cache --select E,F,I,B,UP --target-version py39 --line-length 100 $(SCRIPTS)
	ruff format -q --no-cache --check --line-length 100 $(SCRIPTS)
	$(MYPY) $(wildcard tests/bench/*.py) $(LAYER)
	for example in $(EXAMPLES); do MYPYPATH=src/python $(MYPY) --allow-untyped-decorators $$example || exit; done
