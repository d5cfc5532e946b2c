// RUN: bash %S/inputs/compare.sh %S/inputs/subscripts.c 5 -O3
// RUN: bash %S/inputs/compare.sh %S/inputs/subscripts.c 5 -O0
// RUN: terrace compile %S/inputs/subscripts.c --strict --emit mlir | mlir-opt-22 -o /dev/null
