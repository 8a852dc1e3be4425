# shellcheck shell=bash
# Commands, options and workloads come from ksweep's own help.
_ksweep() {
    local word=${COMP_WORDS[COMP_CWORD]} command=${COMP_WORDS[1]} choices=
    if ((COMP_CWORD == 1)); then
        choices="--help --version $("$1" --help | sed -n '/^Examples/q; s/^  ksweep \([a-z]\+\) .*/\1/p')"
    elif [[ $word == -* ]]; then
        choices=$("$1" "$command" --help 2>/dev/null | sed -n 's/^  \(-h, \)\?\(--[a-z-]*\).*/\2/p')
    elif [[ $command == init ]] && ((COMP_CWORD == 2)); then
        choices=$("$1" --help | sed -n 's/^Workloads://p' | tr -d ,.)
    fi
    mapfile -t COMPREPLY < <(compgen -W "$choices" -- "$word")
}
complete -o default -F _ksweep ksweep
