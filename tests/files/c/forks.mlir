// The thread that survives a fork has lost its workers, and runs alone. A new thread gets a team again.
// RUN: terrace cc -O3 --parallel --strict -DKERNEL -shared -fPIC %S/inputs/forks.c -o kernel.so
// RUN: cc -fopenmp %S/inputs/forks.c && OMP_NUM_THREADS=2 ./a.out kernel
// OUT: parent: 1198 on 2
// OUT: child: 1198 on 1
// OUT: new thread: 1198 on 3

// -----

// The parent's own OpenMP started the workers, and the kernel is loaded only in the child.
// RUN: terrace cc -O3 --parallel --strict -DKERNEL -shared -fPIC %S/inputs/forks.c -o kernel.so
// RUN: cc -fopenmp %S/inputs/forks.c && OMP_NUM_THREADS=2 ./a.out openmp
// OUT: child: 1198 on 1
// OUT: new thread: 1198 on 3

// -----

// RUN: terrace compile --parallel --strict -DKERNEL %S/inputs/forks.c -o kernel.c
// RUN: cc -fopenmp -Wall -Wextra -Werror -DKERNEL -shared -fPIC kernel.c -o kernel.so && clang-22 -fopenmp -DKERNEL -c kernel.c
// RUN: cc -fopenmp %S/inputs/forks.c && OMP_NUM_THREADS=2 ./a.out kernel && OMP_NUM_THREADS=2 ./a.out openmp
// OUT: parent: 1198 on 2
// OUT: child: 1198 on 1
// OUT: new thread: 1198 on 3
// OUT: child: 1198 on 1
// OUT: new thread: 1198 on 3
