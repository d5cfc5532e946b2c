#!/bin/bash
# same-output.sh PROGRAM.c [FLAG]...
# Built by Terrace, the program has to print what it does when the system compiler builds it without optimising.
set -euo pipefail
source=$1
shift
theirs=()
for flag; do [[ $flag == --* || $flag == -O* ]] || theirs+=("$flag"); done
"${TERRACE_CC:-cc}" -O0 -w -ffp-contract=off "${theirs[@]}" "$source" -lm -o reference
./reference > expected
terrace cc -w "$@" "$source" -lm -o native
./native | diff expected -
