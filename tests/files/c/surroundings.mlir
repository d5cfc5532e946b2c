// New code causes no warning, and moves no line.
// RUN: bash %S/inputs/warnings.sh %S/inputs/strict.c gcc -std=c89 -pedantic-errors -Wall -Wextra -Wcast-qual -Wshadow \
// RUN:   -Wconversion -Wdeclaration-after-statement -Wmissing-prototypes -Wredundant-decls -Wvla -Wnested-externs \
// RUN:   -Wunused-macros -Wc++-compat -Wfloat-equal -Wdouble-promotion -Wcast-align=strict -Wbad-function-cast -Wundef
// RUN: bash %S/inputs/warnings.sh %S/inputs/strict.c clang-22 -std=c89 -Weverything -Wno-unsafe-buffer-usage
// CHECK: 18 9 1 24, line 41

// -----

// RUN: bash %S/inputs/warnings.sh %S/inputs/lasting.c gcc -Wall -Wextra -Wshadow -Wpedantic
// RUN: bash %S/inputs/warnings.sh %S/inputs/lasting.c clang-22 -Wall -Wextra -Wshadow -Wpedantic
// CHECK: long long 5, long long 2, char d, const int 3, const int 6, 7
