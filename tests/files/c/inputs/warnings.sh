#!/bin/bash
# warnings.sh SOURCE.c COMPILER [FLAG]...
# The source passes under the flags without a warning, and so must both of Terrace's routes. They print the same.
set -euo pipefail
source=$1 compiler=$2
shift 2
flags=(-O2 -Werror "$@" -Wno-unknown-pragmas)
"$compiler" "${flags[@]}" "$source" -o reference
./reference | tee expected
TERRACE_CC=$compiler terrace cc --strict "${flags[@]}" "$source" -o native
./native | diff expected -
terrace compile --strict --parallel "$source" -o scheduled.c
"$compiler" "${flags[@]}" scheduled.c -o scheduled
./scheduled | diff expected -
