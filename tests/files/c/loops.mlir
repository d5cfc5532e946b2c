// RUN: bash %S/inputs/compare.sh %S/inputs/loops.c 1 -O3
// RUN: bash %S/inputs/compare.sh %S/inputs/loops.c 1 -O0
// RUN: terrace compile %S/inputs/loops.c --strict --emit mlir | mlir-opt-22 -o /dev/null
