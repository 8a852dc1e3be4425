# libksweep and libksweep-cuda. `make library` builds them alone, and needs nothing but compilers.
TARGET := $(shell $(CC) -dumpmachine)
FOR_WINDOWS := $(findstring mingw,$(TARGET))
# It goes up with a change that breaks programs that are linked already.
ABI := 0

OPS_OPTIONS := $(C_OPTIONS) -ffp-contract=fast -fvisibility=hidden
ifneq ($(FOR_WINDOWS),)
# gcc does not align the stack for AVX there.
OPS_OPTIONS += -Wa,-muse-unaligned-vector-move -D__USE_MINGW_ANSI_STDIO
CPU_LIBRARY := $(B)/bin/libksweep-$(ABI).dll
else
CPU_LIBRARY := $(B)/lib/libksweep.so.$(ABI)
endif
ifneq ($(filter arm-% armv7%,$(TARGET)),)
OPS_OPTIONS += -mfpu=neon
# NEON takes subnormal numbers as zero there, so gcc uses it only with this leave.
$(B)/objects/ops/gemm/cpu/method-F32.o: OWN_OPTIONS = -funsafe-math-optimizations
endif
CUDA_LIBRARY := $(if $(NVCC),$(B)/lib/libksweep-cuda.so.$(ABI))
SHARED_LIBRARIES := $(CPU_LIBRARY) $(CUDA_LIBRARY)
# Apart from lib/, which a bundle takes whole.
STATIC_LIBRARIES := $(B)/static/libksweep.a $(if $(NVCC),$(B)/static/libksweep-cuda.a)

# An operation's method is compiled once for each type; plan.h has the same list.
TYPES_spmv := F32 F64 C32 C64
TYPES_spmm := F32 F64 F16 BF16
TYPES_sptrsv := F32 F64 C32 C64
TYPES_gemm := F32 F64
TYPES_sort := U32 U64
methods = $(foreach operation,gemm sort spmm spmv sptrsv,$(TYPES_$(operation):%=$(B)/objects/ops/$(operation)/$1/method-%.o))
CPU_OBJECTS := $(call methods,cpu) $(patsubst src/%.c,$(B)/objects/%-ANY.o,$(wildcard src/ops/*.c src/ops/cpu/*.c))
# SpMM's conversion is the same for all types.
CUDA_OBJECTS := $(call methods,cuda) $(B)/objects/ops/cuda/device-ANY.o $(B)/objects/ops/spmm/cuda/convert-F32.o

.PHONY: library
library: $(SHARED_LIBRARIES) $(STATIC_LIBRARIES)
all: $(SHARED_LIBRARIES)

# The CUDA files use one C++ name for different types, and for the same template in each precision.
# So each object keeps all its names to itself, but those that start with ksweep_.
define ops_rules
$(B)/objects/ops/%-$1.o: src/ops/%.c $(SETTINGS)
	$$(making)
	$(Q)$(CC) $(OPS_OPTIONS) $(CFLAGS) $$(OWN_OPTIONS) -DKSWEEP_$1 -DTYPE_NAME=$1 -g0 -MMD -MP -c -o $$@ $$<
$(B)/objects/ops/%-$1.o: src/ops/%.cu $(SETTINGS)
	$$(making)
	$(Q)$(NVCC) $(CUDA_OPTIONS) -Xcompiler -fno-gnu-unique -DKSWEEP_$1 -DTYPE_NAME=$1 -MMD -MP -MT $$@ -MF $$(@:.o=.d) -c -o $$@.open $$<
	$(Q)$(LD) -r --force-group-allocation -o $$@ $$@.open && rm $$@.open
	$(Q)objcopy --wildcard --keep-global-symbol='ksweep_*' --keep-global-symbol='_Z*ksweep_inner_*' $$@
endef
$(foreach type,ANY F32 F64 C32 C64 F16 BF16 U32 U64,$(eval $(call ops_rules,$(type))))

LINK_LIBRARY = $(CC) $(CFLAGS) $(LDFLAGS) -shared -s -o $@ $(filter %.o,$^)
FOR_ELF = -Wl,-soname,$(@F),--version-script=src/ops/exports.map,--build-id=none

$(B)/lib/libksweep.so.$(ABI): $(CPU_OBJECTS) src/ops/exports.map
	$(making)
	$(Q)$(LINK_LIBRARY) $(FOR_ELF) -fopenmp -lm
	$(Q)ln -sf $(@F) $(B)/lib/libksweep.so

$(B)/lib/libksweep-cuda.so.$(ABI): $(CUDA_OBJECTS) src/ops/exports.map
	$(making)
	$(Q)$(LINK_LIBRARY) $(FOR_ELF) -L$(CUDA_LIB) -Wl,-rpath,$(CUDA_LIB) -lcudart -lstdc++ -lm
	$(Q)ln -sf $(@F) $(B)/lib/libksweep-cuda.so

$(B)/bin/libksweep-$(ABI).dll: $(CPU_OBJECTS) $(B)/lib/libksweep.def
	$(making)
	$(Q)$(LINK_LIBRARY) $(B)/lib/libksweep.def -Wl,--out-implib,$(B)/lib/libksweep.dll.a -fopenmp

$(B)/lib/libksweep.def: include/ksweep/ops.h
	$(making)
	$(Q){ echo EXPORTS; sed -n '/ksweep_cuda/d; s/^KSWEEP_API .*[ *]\(ksweep_[a-z_]*\)(.*/\1/p' $<; } > $@

$(B)/static/libksweep.a: $(CPU_OBJECTS)
$(B)/static/libksweep-cuda.a: $(CUDA_OBJECTS)
# An archive knows its members by their base names, which repeat.
$(B)/static/%.a:
	$(making)
	$(Q)rm -f $@ && $(shell $(CC) -print-prog-name=ar) qcsD $@ $^
