// RUN: bash %S/inputs/compare.sh %S/inputs/scopes.c 0 -O3
// RUN: terrace compile %S/inputs/scopes.c --strict --emit mlir | mlir-opt-22 -o /dev/null

// -----

// RUN: for level in -O0 -O3; do terrace cc --strict $level -pthread %S/inputs/unreached.c && ./a.out; done
// OUT: 49
// OUT: 49
