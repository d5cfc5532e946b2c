#!/usr/bin/env bash
# Succeeds if mlir-opt reads both of terrace's forms of the file as the module that the file holds.
# Unless the file says "Respelled", the custom form must also be mlir-opt's to the letter.
set -euo pipefail

file=$1
generic=--mlir-print-op-generic
ours() { terrace opt --allow-unregistered-dialect "$@"; }
# It lists the predecessors of each block in a comment.
theirs() { mlir-opt-22 --allow-unregistered-dialect "$@" | sed -E 's|^( *\^.*:) +// .*|\1|'; }

theirs "$file" $generic >generic.mlir
ours "$file" | theirs $generic | diff - generic.mlir
ours generic.mlir $generic | ours $generic | theirs $generic | diff - generic.mlir
ours "$file" | ours | diff - <(ours "$file")
grep -q '^// Respelled' "$file" || ours "$file" | diff -B - <(theirs "$file")
