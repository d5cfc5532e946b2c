// RUN: bash %S/inputs/compare.sh %S/inputs/numbers.c 0 -O3
// RUN: bash %S/inputs/compare.sh %S/inputs/numbers.c 0 -O0
// RUN: terrace compile %S/inputs/numbers.c --strict --emit mlir | mlir-opt-22 -o /dev/null
