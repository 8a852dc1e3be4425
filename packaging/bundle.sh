#!/bin/sh
# Usage: bundle.sh BUILD BUNDLE
# Copies a build with the libraries that a bare node lacks. The C library and the compiler's own stay
# the node's, as do CUDA's, which must match its driver, and libcurl, which only downloads need.
set -eu
build=$1 bundle=$2

rm -rf "$bundle"
mkdir -p "$bundle"
cp -R "$build/include" "$build/lib" "$build/share" "$bundle"
install -Ds "$build/bin/ksweep" "$bundle/bin/ksweep"
ln -s bin/ksweep "$bundle/ksweep"

ldd "$bundle/bin/ksweep" | awk '$3 ~ /^\// { print $1, $3 }' | sort -u |
    grep -Ev '^(support|lib(c|m|dl|rt|pthread|resolv|gcc_s|stdc\+\+))\.so' |
    while read -r name path; do
        cp -L "$path" "$bundle/lib/$name"
        patchelf --set-rpath "\$ORIGIN" "$bundle/lib/$name"
    done
strip "$bundle"/lib/ksweep/*.so "$bundle"/lib/ksweep/*/workload.so
patchelf --set-rpath "\$ORIGIN/../lib:\$ORIGIN/../lib/ksweep" "$bundle/bin/ksweep"
patchelf --set-rpath "\$ORIGIN/.." "$bundle/lib/ksweep/support.so"
patchelf --set-rpath "\$ORIGIN:\$ORIGIN/.." "$bundle/lib/ksweep/worker.so"
echo "The bundle is $bundle ($(du -sm "$bundle" | cut -f1) MiB). Copy it anywhere, and run its ksweep."
