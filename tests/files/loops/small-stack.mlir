// Packed products run on a small stack, and give the same bits when malloc fails.
// RUN: cc -O0 -pthread -Wl,--wrap=malloc %S/inputs/small-stack.c -o plain && ./plain > expected
// RUN: terrace cc -O3 -march=native -pthread -Wl,--wrap=malloc %S/inputs/small-stack.c -o fast && ./fast 2>&1 > got && cmp expected got
// RUN: terrace cc -O3 --parallel -pthread -Wl,--wrap=malloc %S/inputs/small-stack.c -o shared \
// RUN:   && OMP_STACKSIZE=64K OMP_NUM_THREADS=2 ./shared 2>&1 > got && cmp expected got
// CHECK: did without the heap
