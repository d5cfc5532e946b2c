#!/bin/bash
# Runs each registered pass on each file, and has mlir-opt read whatever changed and holds none of Terrace's own dialects.
# Prints the passes whose output was read. A pass may refuse a file.
set -eu -o pipefail

# With their default options these passes do little.
configured=('affine-vectorize{bits=256 masks register-tile}' 'affine-schedule{expand commute tile=4}'
  'optimize{level=3 keep-memrefs}')
mapfile -t registered < <(terrace opt --list-passes | cut -d ' ' -f 1)

for file in "$@"; do
  terrace opt "$file" > before.mlir
  for pass in "${registered[@]}" "${configured[@]}"; do
    terrace opt "$file" -p "$pass" > after.mlir 2> /dev/null || continue
    if cmp -s before.mlir after.mlir || grep -Eq '\b(cfg|psi|x86|hexagon)\.[a-z]' after.mlir; then continue; fi
    mlir-opt-22 after.mlir -o /dev/null || { echo "after $pass" >&2; exit 1; }
    echo "$pass"
  done
done
