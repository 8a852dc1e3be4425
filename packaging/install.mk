PREFIX ?= /usr/local
VERSION := $(shell sed -n 's/^.define KSWEEP_VERSION "\(.*\)"/\1/p' src/base/base.h)
TO = $(DESTDIR)$(PREFIX)
# Files at the same place below $(B) and PREFIX.
INSTALLED = $(patsubst $(B)/%,%,$(filter-out $(B)/ksweep,$(PRODUCT)))
DISTRIBUTED := .ci .clang-format .clang-tidy .gitattributes .gitignore CHANGELOG.md LICENSE Makefile \
    README.md configs data docs examples include packaging plots src tests

.PHONY: install install-library uninstall dist bundle

# Installs packaging/$1 in the folder $2.
fill_in = sed -e 's|@VERSION@|$(VERSION)|; s|@ABI@|$(ABI)|; s|@CPU_LIBRARY@|$(CPU_LIBRARY:$(B)/%=%)|' \
    -e 's|@CUDA_INCLUDE@|$(CUDA_TARGET)/include|; s|@CUDA_LIB@|$(CUDA_LIB)|g' packaging/$1 | install -Dm644 /dev/stdin "$(TO)/$2/$1"

# `install` replaces a file rather than writing into it, so running sweeps keep what they have loaded.
install: all install-library
	$(Q)install -Dm755 $(B)/bin/ksweep "$(TO)/bin/ksweep"
	$(Q)for file in $(INSTALLED); do install -Dm644 $(B)/$$file "$(TO)/$$file" || exit; done
	$(Q)install -Dm644 -t "$(TO)/share/doc/ksweep" LICENSE README.md CHANGELOG.md
	$(Q)install -Dm644 -t "$(TO)/share/doc/ksweep/docs" docs/*.md
	$(Q)install -Dm644 -t "$(TO)/share/doc/ksweep/docs/paper" docs/paper/*
	$(Q)$(B)/bin/ksweep help --man > $(B)/commands.man
	$(Q)sed -e '/^@COMMANDS@$$/{r $(B)/commands.man' -e 'd}' packaging/ksweep.1 | install -Dm644 /dev/stdin "$(TO)/share/man/man1/ksweep.1"
	$(Q)install -Dm644 packaging/ksweep.bash "$(TO)/share/bash-completion/completions/ksweep"
	$(Q)$(call fill_in,ksweep.pc,lib/pkgconfig)
	@echo "Installed $(TO)/bin/ksweep. Try: ksweep run $(PREFIX)/share/ksweep/configs/demo.cfg"

install-library: library
	$(Q)install -Dm644 -t "$(TO)/include/ksweep" include/ksweep/ops.h
	$(Q)install -Dm644 -t "$(TO)/share/ksweep/examples" examples/cg.c
	$(Q)install -Dm644 -t "$(TO)/lib" $(STATIC_LIBRARIES) $(if $(FOR_WINDOWS),$(B)/lib/libksweep.dll.a)
	$(Q)for file in $(SHARED_LIBRARIES:$(B)/%=%); do install -Dm755 $(B)/$$file "$(TO)/$$file" || exit; done
	$(Q)for name in $(filter %.so,$(notdir $(basename $(SHARED_LIBRARIES)))); do ln -sf $$name.$(ABI) "$(TO)/lib/$$name" || exit; done
	$(Q)$(call fill_in,libksweep.pc,lib/pkgconfig)
	$(Q)$(if $(NVCC),$(call fill_in,libksweep-cuda.pc,lib/pkgconfig))
	$(Q)$(call fill_in,ksweep-config.cmake,lib/cmake/ksweep)
	$(Q)$(call fill_in,ksweep-config-version.cmake,lib/cmake/ksweep)

uninstall:
	cd "$(TO)" && rm -rf bin/ksweep include/ksweep lib/ksweep lib/pkgconfig/ksweep.pc share/ksweep \
	    lib/libksweep.* lib/libksweep-cuda.* bin/libksweep-*.dll lib/pkgconfig/libksweep*.pc lib/cmake/ksweep \
	    share/doc/ksweep share/man/man1/ksweep.1 share/bash-completion/completions/ksweep

dist: $(B)/share/ksweep/commit
	$(Q)tar -czf $(B)/ksweep-$(VERSION).tar.gz --sort=name --owner=0 --group=0 --numeric-owner \
	    --exclude=__pycache__ --exclude=env --exclude=results --transform='s,^,ksweep-$(VERSION)/,' $(DISTRIBUTED) \
	    -C $(B)/share/ksweep commit
	@echo "$(B)/ksweep-$(VERSION).tar.gz"

bundle: all
	$(Q)sh packaging/bundle.sh $(B) $(B)/bundle
