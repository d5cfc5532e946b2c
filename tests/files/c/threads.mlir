// RUN: bash %S/inputs/compare.sh %S/inputs/threads.c 0 -O3
// RUN: OMP_NUM_THREADS=3 bash %S/inputs/compare.sh %S/inputs/threads.c 0 -O3 --parallel
// RUN: terrace cc -O3 --parallel --remarks -c %S/inputs/threads.c 2>&1 | grep -o 'threads.c:.*: remark: runs[a-z ]*'
// OUT: threads.c:26:3: remark: runs as a pipeline of threads
// OUT: threads.c:44:3: remark: runs as a pipeline of threads
// OUT: threads.c:58:3: remark: runs as a pipeline of threads
// OUT: threads.c:72:3: remark: runs as a pipeline of threads
// OUT: threads.c:88:5: remark: runs in parallel
// OUT: threads.c:88:5: remark: runs in parallel
// OUT: threads.c:100:5: remark: runs in parallel
// OUT: threads.c:110:3: remark: runs in parallel
