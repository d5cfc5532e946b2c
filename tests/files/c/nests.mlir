// RUN: bash %S/inputs/compare.sh %S/inputs/nests.c 0 -O3 --parallel
// RUN: bash %S/inputs/compare.sh %S/inputs/nests.c 0 -O3 --schedule locality
// RUN: terrace cc -O3 --cpu x86-64-v3 --schedule locality --remarks -c %S/inputs/nests.c 2>&1
// CHECK-DAG: nests.c:12:3: remark: register-tiled as loop 3 of 3
// CHECK-DAG: nests.c:25:3: remark: jammed with {{.}} copies of 4 lanes
// CHECK-DAG: nests.c:39:3: remark: vectorised with 8 lanes
