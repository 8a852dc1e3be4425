#!/bin/bash
# Usage: install.sh archive|checkout [MAKE ARGUMENTS]
# Installs from the source archive, whose sources it then removes, or from the checkout's own build.
# Then it moves the copy, and uses it.
set -euo pipefail
checkout=$(cd "$(dirname "$0")/.." && pwd) from=$1
shift
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
cd "$scratch"
unset MAKEFLAGS MAKELEVEL

if [[ $from == archive ]]; then
    mkdir source
        tar -xzf "$checkout/$(make -s -C "$checkout" dist | tail -n 1)" -C source --strip-components=1
else
    ln -s "$checkout" source
fi
make -s -C source install DESTDIR="$scratch/stage" PREFIX="/opt/my tools" "$@" >/dev/null
mv "stage/opt/my tools" "my tools"
rm -r source
prefix="$scratch/my tools"
export PATH="$prefix/bin:$PATH" KSWEEP_CACHE=$scratch/cache

ksweep run "$prefix/share/ksweep/configs/demo.cfg" >/dev/null
test -s results/demo/report.html
ksweep init spmv mine
ksweep run mine/sweep.cfg >/dev/null
grep -q ',mine,.*,ok,' results/sweep/results.csv

eval "cc -fsyntax-only -DKSWEEP_F64 -DCHUNK=64 $(PKG_CONFIG_PATH="$prefix/lib/pkgconfig" pkg-config --cflags ksweep) mine/kernel.c"

# With the arguments as its environment, so that CMake takes the compiler that built the library.
env "$@" "$checkout/tests/library/installed.sh" "$prefix"

# shellcheck source=packaging/ksweep.bash
source "$prefix/share/bash-completion/completions/ksweep"
completions() {
    COMP_WORDS=(ksweep "$@") COMP_CWORD=$#
    _ksweep ksweep
    echo "${COMPREPLY[*]}"
}
test "$(completions su)" = submit
test "$(completions run --sh)" = --shard
test "$(completions init spt)" = sptrsv

# The man page has every command and option.
manual=$(MANWIDTH=200 LC_ALL=C man --warnings -M "$prefix/share/man" ksweep 2>warnings)
test ! -s warnings
for command in $(completions ""); do
    for word in $command $(completions "$command" -); do
        [[ $word == --help || $word == --version || $manual == *"$word"* ]] || { echo "The man page lacks $word" >&2 && exit 1; }
    done
done
echo "The copy installed from the $from works."
