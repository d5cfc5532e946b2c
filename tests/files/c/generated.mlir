// A file with its own #line directives keeps its names and numbers.
// RUN: cp %S/inputs/generated.c . && terrace compile --strict --parallel generated.c -o new.c && cc new.c && ./a.out
// OUT: grammar.y:104
// OUT: other.y:21 16 generated.c

// -----

// No -x is left without an input, and each other input keeps its language.
// RUN: cp %S/inputs/generated.c main.txt && echo '.section .note.GNU-stack,"",@progbits' > empty.txt
// RUN: for compiler in cc clang-22; do for inputs in "-x c main.txt" "-x assembler empty.txt -x c main.txt" "-xc main.txt -xassembler empty.txt"; do \
// RUN:   TERRACE_CC=$compiler terrace cc -Werror $inputs 2>&1 || exit; done; done; ./a.out
// OUT: grammar.y:104
// OUT: other.y:21 16 main.txt
