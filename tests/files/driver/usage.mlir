// Bad usage has status 2.
// RUN: terrace opt %s --canonicalise 2>&1; echo $?
// RUN: terrace opt %s --split-input-fil 2>&1; echo $?
// RUN: terrace opt %s -p 'func.func(cse, dec)' 2>&1; echo $?
// RUN: terrace opt %s --inline=treshold=1 2>&1; echo $?
// RUN: terrace opt %s -O4 2>&1; echo $?
// RUN: terrace opt %s --mlir-print-ir-after=cs 2>&1; echo $?
// RUN: terrace opt --describe arith.adi 2>&1; echo $?
// RUN: terrace run %s -O4 2>&1 | head -1; echo $?
// RUN: terrace run %s -O3 --schedule nobody 2>&1 | cut -c1-6; echo $?
// RUN: terrace compile %s --cpu nothing --emit asm 2>&1 | cut -c1-6; echo $?
// RUN: terrace 2>/dev/null; echo $?
// OUT: error: there is no flag or pass 'canonicalise'; did you mean 'canonicalize'?
// OUT: 2
// OUT: error: there is no flag or pass 'split-input-fil'; did you mean 'split-input-file'?
// OUT: 2
// OUT: <pipeline>:1:16: error: there is no pass 'dec'; did you mean 'dce'?
// OUT: func.func(cse, dec)
// OUT:                ^
// OUT: 2
// OUT: <pipeline>:1:8: error: 'inline' has no option 'treshold'; did you mean 'threshold'?
// OUT: inline{treshold=1}
// OUT:        ^
// OUT: 2
// OUT: <pipeline>:1:10: error: the option 'level' takes one of 0, 1, 2, 3, not '4'
// OUT: optimize{level=4}
// OUT:          ^
// OUT: 2
// OUT: error: there is no pass 'cs'; did you mean 'cse'?
// OUT: 2
// OUT: error: there is no pass, dialect or op 'arith.adi'; did you mean 'arith.addi'?
// OUT: 2
// OUT: error: invalid value '4' for '-O <LEVEL>': a level is one of 0, 1, 2, 3
// OUT: 2
// OUT: error:
// OUT: 2
// OUT: error:
// OUT: 2
// OUT: 2

// -----

// Bad input has status 1.
// RUN: terrace opt missing.mlir 2>&1; echo $?
// RUN: terrace opt . 2>&1; echo $?
// RUN: terrace opt %s -o missing/out.mlir 2>&1; echo $?
// RUN: terrace opt %s 2>&1 >/dev/full; echo $?
// RUN: printf '\n// caf\xe9' | terrace opt 2>&1; echo $?
// RUN: mlir-opt-22 %s --emit-bytecode | terrace opt 2>&1; echo $?
// RUN: printf 'module {\n\tfunc.func @f(' | terrace opt - 2>&1; echo $?
// RUN: echo '"a.b"() : () -> ()' | terrace opt 2>&1; echo $?
// OUT: error: cannot read 'missing.mlir': No such file or directory (os error 2)
// OUT: 1
// OUT: error: cannot read '.': Is a directory (os error 21)
// OUT: 1
// OUT: error: cannot write 'missing/out.mlir': No such file or directory (os error 2)
// OUT: 1
// OUT: error: cannot write the output: No space left on device (os error 28)
// OUT: 1
// OUT: <stdin>:2:7: error: this is not UTF-8 text
// OUT: 1
// OUT: <stdin>:1:1: error: this is MLIR bytecode; convert it to text with mlir-opt, or use terrace-mlir
// OUT: 1
// OUT: <stdin>:2:15: error: expected a type, found the end of the input
// OUT: 	func.func @f(
// OUT: 	             ^
// OUT: 1
// OUT: <stdin>:1:1: error: there is no op 'a.b'
// OUT: "a.b"() : () -> ()
// OUT: ^
// OUT: note: --allow-unregistered-dialect reads ops of unknown dialects
// OUT: 1

// -----

// Nesting has a limit, which is far below that of the stack.
// RUN: { yes 'module {' | head -100000; true; } | not terrace opt 2>&1
// RUN: { echo 'module attributes {a.b = '; yes '[' | head -100000; true; } | not terrace opt 2>&1
// RUN: { echo 'func.func private @f('; yes 'tuple<' | head -100000; true; } | not terrace opt 2>&1
// CHECK: error: nesting is deeper than the limit of 256

// -----

// RUN: { echo '#a = affine_map<() -> '; yes '(' | head -100000; true; } | not terrace opt 2>&1
// CHECK: error: an affine expression is limited to 1024 levels

// -----

// The longest expression is printed with a parenthesis for each operator, and still reads back.
// RUN: { echo 'module attributes {a.b = affine_map<(i) -> (i'; yes 'mod 3' | head -1023; echo ')>} {}'; } >%t \
// RUN:   && terrace opt %t -o once && terrace opt once | diff once - && cat once
// CHECK: ((((d0 mod 3) mod 3)
