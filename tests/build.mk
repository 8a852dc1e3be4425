TEST_OPTIONS := $(filter-out -Wpedantic -Wmissing-prototypes,$(CORE_OPTIONS)) $(call package,--cflags criterion)
comma := ,
TESTS := $(B)/bin/ksweep-tests $(B)/bin/library-tests $(B)/bin/replay $(B)/standin/cuda.so $(if $(NVCC),$(B)/bin/cg-race)
SANITIZERS := -fsanitize=address,undefined -fno-sanitize-recover=all -fno-omit-frame-pointer
FUZZ_SECONDS ?= 60

.PHONY: tests sanitized-tests test test-plain test-sanitized test-slurm test-install test-library test-windows test-arm32 test-arm64 fuzz run-fuzzers
tests: all $(TESTS)

# Many tests wait for a clock, so the second build goes on in their gaps.
test: tests
	@$(MAKE) --no-print-directory test-plain sanitized-tests
	@$(MAKE) --no-print-directory test-sanitized

# FILTER='report/*' picks tests. Each skipped one is shown with its reason.
test-plain: tests
	$(B)/bin/library-tests $(if $(FILTER),--filter='$(FILTER)') --tap=$(B)/library.tap
	$(B)/bin/ksweep-tests $(if $(FILTER),--filter='$(FILTER)') --tap=$(B)/tests.tap
	@awk '/# SKIP test was skipped/ { next } /# SKIP/ { print; skipped++; next } /^ok/ { passed++ } \
	    /^not ok/ { failed++ } END { printf "%d passed, %d failed, %d skipped\n", passed, failed, skipped }' $(B)/library.tap $(B)/tests.tap

SANITIZED := B=$(B)/sanitized CFLAGS='-O1 -g $(SANITIZERS)' NVCC=
sanitized-tests:
	@nice -n 19 $(MAKE) tests $(SANITIZED) >/dev/null

# Workers have nobody to show a report to, so all reports go to files. Some tests kill ksweep at any
# moment. A leak check that is cut short by that leaves a remark on its lost threads, which is no report.
LOST_THREAD := ^==[0-9]+==(Unable to get registers from thread|Running thread [0-9]+ was not suspended)
test-sanitized:
	@rm -f $(B)/sanitized/report.*
	ASAN_OPTIONS=handle_segv=0:log_path=$(abspath $(B))/sanitized/report \
	    $(MAKE) --no-print-directory test-plain $(SANITIZED); \
	    passed=$$?; ! cat $(B)/sanitized/report.* 2>/dev/null | grep -Eav '$(LOST_THREAD)' && exit $$passed

# Needs root, and the Slurm packages that .ci/run lists.
test-slurm: tests
	tests/cluster.sh $(B)/bin/ksweep-tests --filter='$(or $(FILTER),slurm/*)' -j1

# The library's tests use nothing but its header. Where there is no Criterion, a stand-in runs them.
LIBRARY_TESTS := $(wildcard tests/library/*.c)
LIBRARY_TEST_OPTIONS := -std=gnu17 $(WARNINGS) -Wno-format-zero-length -Iinclude $(if $(NVCC),-DWITH_CUDA $(CUDA_INCLUDE))
LINK_OPS := -L$(B)/lib -lksweep $(if $(NVCC),-lksweep-cuda -L$(CUDA_LIB) -lcudart -Wl$(comma)-rpath$(comma)$(CUDA_LIB)) \
    -pthread -lm -Wl,-rpath,'$$ORIGIN/../lib'

$(B)/bin/library-tests: $(LIBRARY_TESTS) tests/library/support.h $(SHARED_LIBRARIES)
	$(making)
	$(Q)$(CC) $(LIBRARY_TEST_OPTIONS) $(CFLAGS) -O1 $(LDFLAGS) -o $@ $(filter %.c,$^) $(LINK_OPS) $(call package,--cflags --libs criterion)

$(B)/bin/library-tests.exe: $(LIBRARY_TESTS) tests/library/support.h tests/library/standin/main.c $(SHARED_LIBRARIES)
	$(making)
	$(Q)$(CC) $(LIBRARY_TEST_OPTIONS) -Itests/library/standin $(CFLAGS) -O2 $(LDFLAGS) -o $@ $(filter %.c,$^) $(LINK_OPS)

# RUNNER is an emulator's command.
test-library: $(B)/bin/library-tests.exe
	$(RUNNER) $<

# Each needs the cross-compiler and the emulator that .ci/run lists.
cross_test = $(MAKE) --no-print-directory test-library B=$(B)/$1 CC=$2 CFLAGS=-O2 NVCC= RUNNER="$3"
uses_neon = $2-objdump -d $(B)/$1/objects/ops/gemm/cpu/method-F32.o | grep -Eq '$3'
MINGW ?= x86_64-w64-mingw32-gcc-posix
MINGW_DLLS = $(dir $(shell $(MINGW) -print-file-name=libgomp-1.dll));$(dir $(shell $(MINGW) -print-file-name=libwinpthread-1.dll))
test-windows:
	+$(call cross_test,windows,$(MINGW),WINEPREFIX=$(abspath $(B))/windows/wine WINEDEBUG=-all WINEDLLOVERRIDES=mscoree= WINEPATH='$(MINGW_DLLS)' wine)
test-arm32:
	+$(call cross_test,arm32,arm-linux-gnueabihf-gcc,qemu-arm -L /usr/arm-linux-gnueabihf)
	$(call uses_neon,arm32,arm-linux-gnueabihf,vmla.f32\s+q)
test-arm64:
	+$(call cross_test,arm64,aarch64-linux-gnu-gcc,qemu-aarch64 -L /usr/aarch64-linux-gnu)
	$(call uses_neon,arm64,aarch64-linux-gnu,fmla\s+v)

# The second is a whole build, with the other compiler.
test-install: all library
	tests/install.sh checkout B=$(B) NVCC=$(NVCC) CUDA_ARCHS='$(CUDA_ARCHS)'
	tests/install.sh archive NVCC= CC=clang CXX=clang++ CFLAGS=-O1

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

$(B)/bin/cg-race: tests/bench/cg.c examples/cg.c $(SUPPORT) $(SHARED_LIBRARIES)
	$(making)
	$(Q)$(CC) $(CORE_OPTIONS) $(CUDA_INCLUDE) $(CFLAGS) $(LDFLAGS) -o $@ $< $(LINK_OPS) $(CUDA_LINK) $(call with_support,../lib/ksweep)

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
CODE := $(shell find src include tests configs data examples -name '*.[ch]' -o -name '*.cu' -o -name '*.cuh' -o -name '*.hpp' -o -name '*.cpp')
KERNEL_CODE := $(wildcard src/workloads/*/?pu/* src/workloads/*/opencl/* src/ops/*/c*/* tests/kernels/*.c* configs/*/*.c* configs/*/*/*.c*)
PROGRAM_CODE := $(filter data/% %/harness/suite.c configs/start/program/%,$(CODE))
# clang cannot parse CUB without its own CUDA prelude, nor examples without MKL or their workload's fields.
UNTIDIED := src/workloads/sort/gpu/cub% configs/mkl/% configs/softmax/with_cuda.cu
UNTIDIED += $(if $(CUPTI),,src/device/cuda/cupti/%)
UNTIDIED += $(if $(NVCC),,%.cu src/device/cuda/% tests/bench/cg.c $(wildcard src/workloads/*/gpu/*))
TIDIED := $(filter %.c %.cpp %.cu,$(filter-out $(UNTIDIED),$(CODE)))
LAYER := src/python/__main__.py $(wildcard src/python/ksweep/*.py)
EXAMPLES := $(wildcard configs/*/*.py configs/*/*/*.py)
SCRIPTS := $(wildcard tests/bench/*.py) $(LAYER) $(EXAMPLES) $(wildcard tests/kernels/*.py)
TIDY_CUDA := -x cuda --cuda-host-only -nocudainc -nocudalib -std=c++17 -Isrc -Iinclude -include tests/cuda-for-tidy.h
tidy_options = $(if $(filter %.cu,$1),$(TIDY_CUDA),$(if $(filter %.cpp,$1),-std=c++17 -Isrc -Iinclude -fopenmp, \
    $(if $(filter $(KERNEL_CODE),$1),$(KERNEL_OPTIONS),$(TEST_OPTIONS) $(IDENTITY)))) \
    $(if $(filter $(KERNEL_CODE),$1),$(if $(filter $(BY_WIDTH) src/ops/sort/%,$1),-DKSWEEP_U64,$(if $(filter configs/search/%,$1),-DKSWEEP_F32,-DKSWEEP_F64)) -DTYPE_NAME=F64 -Iconfigs/start/workload) \
    $(if $(NVCC),-DWITH_CUDA) $(if $(filter src/device/cuda/cupti/%,$1),-isystem $(CUPTI)/include -isystem src/device/cuda/cupti) \
    $(if $(filter $(PROGRAM_CODE),$1),-DMINI_DATASET -Idata/suite/utilities -Idata/suite/algebra/matmul) $(CUDA_INCLUDE) -w \
    -idirafter $(shell clang -print-resource-dir)/include

MYPY := mypy --strict --ignore-missing-imports --cache-dir $(B)/mypy

.PHONY: lint format lint-format lint-scripts
lint: lint-format lint-scripts $(addprefix tidy/,$(TIDIED))
format: ; @clang-format -i $(CODE) && ruff format -q --line-length 100 $(SCRIPTS)
lint-format: ; @clang-format --dry-run -Werror $(CODE)
tidy/%: ; @$(CLANG_TIDY) --quiet $* --extra-arg=-fno-caret-diagnostics -- $(call tidy_options,$*)
lint-scripts:
	shellcheck -x .ci/run packaging/*.*sh tests/*.sh tests/library/*.sh
	ruff check -q --no-cache --select E,F,I,B,UP --target-version py39 --line-length 100 $(SCRIPTS)
	ruff format -q --no-cache --check --line-length 100 $(SCRIPTS)
	$(MYPY) $(wildcard tests/bench/*.py) $(LAYER)
	for example in $(EXAMPLES); do MYPYPATH=src/python $(MYPY) --allow-untyped-decorators $$example || exit; done
