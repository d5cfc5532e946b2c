// RUN: bash %S/inputs/compare.sh %S/inputs/scopes.c 0 -O3
// RUN: terrace compile %S/inputs/scopes.c --strict --emit mlir | mlir-opt-22 -o /dev/null
