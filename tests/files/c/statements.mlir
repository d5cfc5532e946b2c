// RUN: bash %S/inputs/compare.sh %S/inputs/statements.c 3 -O3
// RUN: bash %S/inputs/compare.sh %S/inputs/statements.c 3 -O0
// RUN: terrace compile %S/inputs/statements.c --emit mlir | mlir-opt-22 -o /dev/null
