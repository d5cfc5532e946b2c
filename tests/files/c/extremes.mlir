// RUN: bash %S/inputs/compare.sh %S/inputs/extremes.c 2 -O3
// RUN: bash %S/inputs/compare.sh %S/inputs/extremes.c 2 -O0
