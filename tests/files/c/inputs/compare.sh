#!/bin/bash
# compare.sh KERNELS.c FALLBACKS [FLAG]...
# Terrace has to take every region, and both its object and its C have to print what the system compiler's code does.
# The program may take the fallback of a region exactly FALLBACKS times.
set -euo pipefail
source=$1 fallbacks=$2
shift 2
cc -O0 -ffp-contract=off "$source" -lm -o reference
./reference > expected

terrace cc --strict "$@" "$source" -lm -o native
./native | diff expected -

terrace compile --strict "$@" "$source" -o scheduled.c
sed -i 's|^    } else {$|& fputs("fallback\\n", stderr);|' scheduled.c
cc -O1 -ffp-contract=off -fopenmp -I "$(dirname "$source")" scheduled.c -lm -o scheduled
./scheduled 2> taken | diff expected -
diff <(echo "$fallbacks") <(wc -l < taken)
