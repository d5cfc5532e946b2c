// RUN: bash %S/inputs/compare.sh %S/inputs/subscripts.c 146 -O3
// RUN: bash %S/inputs/compare.sh %S/inputs/subscripts.c 146 -O0
// RUN: terrace compile %S/inputs/subscripts.c --strict --emit mlir | mlir-opt-22 -o /dev/null
