#!/bin/bash
# chain.sh blocks|ops
# Prints a function that adds its argument to itself 100,000 times, each time in a new block or all in one.
echo 'func.func @main(%v0: i64) -> i64 {'
seq 100000 | awk -v kind="$1" '{
  if (kind == "blocks") print "cf.br ^b" $1 "\n^b" $1 ":"
  print "%v" $1 " = arith.addi %v" $1 - 1 ", %v0 : i64"
}'
echo 'return %v100000 : i64 }'
