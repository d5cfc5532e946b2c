// RUN: bash %S/inputs/compare.sh %S/inputs/threads.c 0 -O3
// RUN: OMP_NUM_THREADS=3 bash %S/inputs/compare.sh %S/inputs/threads.c 0 -O3 --parallel
// RUN: OMP_NUM_THREADS=3 bash %S/inputs/compare.sh %S/inputs/threads.c 0 -O2 --parallel
// RUN: OMP_NUM_THREADS=3 bash %S/inputs/compare.sh %S/inputs/threads.c 0 -O3 --schedule locality --parallel
// RUN: terrace cc -O2 --parallel --remarks -c %S/inputs/threads.c 2>&1 | grep -o 'threads.c:10.*: remark: runs[a-z ]*'
// RUN: terrace cc -O3 --schedule locality --parallel --remarks -c %S/inputs/threads.c 2>&1 | grep -o 'threads.c:.*: remark: runs[a-z ]*'
// OUT: threads.c:101:7: remark: runs in parallel
// OUT: threads.c:104:7: remark: runs in parallel
// OUT: threads.c:14:3: remark: runs as a pipeline of threads
// OUT: threads.c:26:3: remark: runs as a pipeline of threads
// OUT: threads.c:44:3: remark: runs as a pipeline of threads
// OUT: threads.c:58:3: remark: runs as a pipeline of threads
// OUT: threads.c:72:3: remark: runs as a pipeline of threads
// OUT: threads.c:88:5: remark: runs in parallel
// OUT: threads.c:88:5: remark: runs in parallel
// OUT: threads.c:99:3: remark: runs as a pipeline of threads
// OUT: threads.c:115:3: remark: runs in parallel
