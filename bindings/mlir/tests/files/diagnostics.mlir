// Upstream's diagnostics have the file's name, the source line and their notes.
// RUN: not terrace opt %s 2>&1
// OUT: diagnostics.mlir:11:3: error: redefinition of SSA value '%0'
// OUT:   %0 = tensor.empty() : tensor<4xf32>
// OUT:   ^
// OUT: diagnostics.mlir:10:3: note: previously defined here
// OUT:   %0 = tensor.empty() : tensor<4xf32>
// OUT:   ^
func.func @f(%t: tensor<4xf32>) {
  %0 = tensor.empty() : tensor<4xf32>
  %0 = tensor.empty() : tensor<4xf32>
  return
}

// -----

// RUN: terrace opt %s
func.func @f(%a: tensor<2x3xf32>, %c: tensor<2x3xf32>) {
  // expected-error @below {{'linalg.matmul' op inferred input/output operand #1 has shape's dimension #0 to be 3}}
  %0 = linalg.matmul ins(%a, %a : tensor<2x3xf32>, tensor<2x3xf32>) outs(%c : tensor<2x3xf32>) -> tensor<2x3xf32>
  return
}

// -----

// Upstream verifies its ops also when Terrace's parser can read them.
// RUN: terrace opt %s
// expected-error @below {{'tensor.empty' op incorrect number of dynamic sizes}}
%0 = "tensor.empty"() : () -> tensor<?xf32>

// -----

// A misspelt op gets Terrace's hint.
// RUN: terrace opt %s
// expected-error @below {{did you mean 'arith.constant'?}}
%0 = arith.constnt 1 : i32

// -----

// The fault is not that upstream lacks `cfg`.
// RUN: terrace opt %s
func.func @f() {
  cfg.br ^next
^next:
  // expected-error @below {{%missing}}
  return %missing : i32
}

// -----

// The fault is not that Terrace lacks `tensor`.
// RUN: terrace opt %s
// expected-error @below {{expected '('}}
%0 = tensor.empty : tensor<4xf32>

// -----

// RUN: terrace opt %s -p 'mlir(one-shot-bufferize)' --allow-unregistered-dialect
func.func @f(%t: tensor<4xf32>) {
  // expected-error @below {{op was not bufferized}}
  "my.use"(%t) : (tensor<4xf32>) -> ()
  return
}

// -----

// RUN: terrace opt %s -p 'mlir(transform-interpreter)' -o %t
module attributes {transform.with_named_sequence} {
  // expected-remark @below {{here it is}}
  func.func private @f()
  transform.named_sequence @__transform_main(%root: !transform.any_op {transform.readonly}) {
    %f = transform.structured.match ops{["func.func"]} in %root : (!transform.any_op) -> !transform.any_op
    transform.debug.emit_remark_at %f, "here it is" : !transform.any_op
    transform.yield
  }
}

// -----

// The parts of a split file keep their line numbers.
// RUN: printf '%%0 = tensor.empty() : tensor<1xi1>\n// ---''--\n\n%%0 = tensor.empty() : i1\n' > parts.mlir
// RUN: not terrace opt parts.mlir --split-input-file 2>&1
// CHECK: parts.mlir:4:{{[0-9]+}}: error:

// -----

// A bad pipeline is bad usage.
// RUN: terrace opt %s -p 'cse,mlir(no-such-pass)' 2>&1; echo "status $?"
// RUN: terrace opt %s -p 'mlir(canonicalize{no-such-option})' 2>&1; echo "status $?"
// RUN: terrace opt %s -p 'func.func(mlir(cse))' 2>&1; echo "status $?"
// OUT: <pipeline>:1:5: error: MLIR refuses these passes: 'no-such-pass' does not refer to a registered pass or pass pipeline
// OUT: cse,mlir(no-such-pass)
// OUT:     ^
// OUT: status 2
// OUT: <pipeline>:1:1: error: MLIR refuses these passes: <Pass-Options-Parser>: no such option no-such-option
// OUT: mlir(canonicalize{no-such-option})
// OUT: ^
// OUT: status 2
// OUT: <pipeline>:1:11: error: 'mlir' runs on modules, so it cannot be nested in 'func.func'
// OUT: func.func(mlir(cse))
// OUT:           ^
// OUT: status 2
