// A chain of 100,000 blocks, or of as many ops, fits in a small stack and in 2 GB.
// RUN: bash %S/inputs/chain.sh blocks >%t && ulimit -s 1024 -v 2000000 && terrace run %t --engine interp -p '' -- 5
// RUN: bash %S/inputs/chain.sh blocks >%t && ulimit -s 1024 -v 2000000 && terrace run %t -O0 -- 5
// RUN: bash %S/inputs/chain.sh blocks >%t && ulimit -s 1024 -v 2000000 && terrace opt %t | terrace run - -O3 -- 5
// RUN: bash %S/inputs/chain.sh ops >%t && ulimit -s 1024 -v 2000000 && terrace run %t -O3 -- 5
// CHECK: 500005
