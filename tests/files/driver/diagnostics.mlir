// RUN: cd %S/inputs && not terrace opt split.mlir --split-input-file 2>&1 | grep '^split'
// RUN: cd %S/inputs && not terrace opt split.mlir -split-input-file -verify-diagnostics 2>&1 | grep '^split'
// RUN: head -13 %S/inputs/split.mlir | grep -v never | terrace opt --split-input-file --verify-diagnostics
// OUT: split.mlir:7:1: error: there is no op 'broken'
// OUT: split.mlir:12:1: error: redefinition of symbol named 'twice'
// OUT: split.mlir:11:1: note: the first definition is here
// OUT: split.mlir:17:1: error: there is no op 'also_broken'
// OUT: split.mlir:6:4: error: the expected error "never said" did not come
// OUT: split.mlir:17:1: error: unexpected error: there is no op 'also_broken'
// OUT: split.mlir:21:4: error: expected a line, as in @+1, @-2, @above, @below or @unknown, after 'expected-error'
// OUT: module {
// OUT:   func.func private @first()
// OUT: }
// OUT: // -----
// OUT: // -----
