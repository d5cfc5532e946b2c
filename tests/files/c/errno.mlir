// Scratch memory leaves errno alone, and what a worker sets reaches the calling thread.
// RUN: for threads in "" --parallel; do \
// RUN:   terrace cc --strict -O3 -march=native $threads -Wl,--wrap=malloc,--wrap=free %S/inputs/errno.c -lm && OMP_NUM_THREADS=3 ./a.out; done
// RUN: terrace compile --strict --parallel %S/inputs/errno.c -o new.c \
// RUN:   && cc -O2 -fopenmp -Wall -Werror -Wl,--wrap=malloc,--wrap=free new.c -lm && OMP_NUM_THREADS=3 ./a.out
// OUT: 0 from the heap, 0 lost
// OUT: 0 from the heap, 0 lost
// OUT: 0 from the heap, 0 lost
