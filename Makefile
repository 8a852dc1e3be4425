# make          builds build/ksweep, with the GPU kernels if there is a CUDA Toolkit
# make deps     installs the Debian or Ubuntu packages that are missing
# make demo     runs a small sweep
# make test     runs the tests, plain and under ASan and UBSan
# make install  installs below DESTDIR and PREFIX, which is /usr/local by default
# make dist     makes a source archive
# make figures  redraws the README's figures from the results in plots/
# make bundle   makes a relocatable folder for a bare compute node
#
# Variables, on the command line or in local.mk:
#   CC, CXX, CFLAGS, LDFLAGS   as usual
#   NVCC                       the CUDA compiler; NVCC= builds without CUDA
#   CUDA_ARCHS                 such as "80 90"; all that the toolkit supports by default
#   WERROR=                    lets warnings pass, for a compiler newer than ours
-include local.mk

ifeq ($(filter -j%,$(MAKEFLAGS))$(MAKELEVEL),0)
MAKEFLAGS += -j$(shell nproc)
endif

# `make deps demo` must look for the libraries after it has installed them.
ifneq ($(and $(filter deps,$(MAKECMDGOALS)),$(filter-out deps,$(MAKECMDGOALS))),)
.PHONY: $(MAKECMDGOALS) after-deps
$(filter-out deps,$(MAKECMDGOALS)): after-deps ; @:
after-deps: deps ; @$(MAKE) --no-print-directory $(filter-out deps,$(MAKECMDGOALS))
else
include src/build.mk
include tests/build.mk
include packaging/install.mk
include plots/figures.mk
endif

PACKAGES := gcc g++ make pkg-config libglib2.0-dev libconfig-dev libjansson-dev libxxhash-dev \
    libhwloc-dev libarchive-dev libisal-dev liblzma-dev libzstd-dev libbz2-dev zlib1g-dev nettle-dev \
    libfast-float-dev libmetis-dev libcriterion-dev gnuplot-nox fonts-dejavu-core patchelf xz-utils zstd bzip2 \
    libopenblas0 ocl-icd-opencl-dev libclblast-dev libips4o-dev \
    $(if $(filter x86_64,$(shell uname -m)),libxsmm-dev)
MISSING = $(strip $(foreach package,$(PACKAGES) $(MORE_PACKAGES), \
    $(if $(filter installed,$(shell dpkg-query -Wf '$${db:Status-Status} ' $(package) 2>/dev/null)),,$(package))) \
    $(shell pkg-config --exists libcurl 2>/dev/null || echo libcurl4-openssl-dev))
AS_ROOT = $(if $(filter 0,$(shell id -u)),,sudo) env DEBIAN_FRONTEND=noninteractive

.PHONY: deps
deps:
	$(if $(MISSING),$(AS_ROOT) apt-get update && \
	    $(AS_ROOT) apt-get install -y --no-install-recommends $(MISSING),@echo "Nothing is missing.")
