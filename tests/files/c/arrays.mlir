// RUN: bash %S/inputs/compare.sh %S/inputs/arrays.c 5 -O3
// RUN: bash %S/inputs/compare.sh %S/inputs/arrays.c 5 -O0
// RUN: bash %S/inputs/compare.sh %S/inputs/arrays.c 5 -O3 --schedule feautrier --parallel
// RUN: terrace compile %S/inputs/arrays.c --strict --emit mlir | mlir-opt-22 -o /dev/null
