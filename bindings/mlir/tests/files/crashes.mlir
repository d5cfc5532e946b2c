// This pass divides by its option. The reproducer does it again, and the output file is spared.
// RUN: echo before > out.mlir
// RUN: not terrace opt %s -p 'cse,mlir(affine-loop-unroll-jam{unroll-jam-factor=0})' -o out.mlir --reproducer %t 2>&1
// RUN: not terrace opt %t -p 'mlir(affine-loop-unroll-jam{unroll-jam-factor=0})' 2>&1
// RUN: grep -q before out.mlir
// CHECK: error: MLIR divided by zero in 'affine-loop-unroll-jam{unroll-jam-factor=0}'
// CHECK: note: to replay this
func.func @f() {
  affine.for %i = 0 to 4 {
    func.call @f() : () -> ()
  }
  return
}

// -----

// Bytecode that is cut short is an error. With a byte changed it may also be another module.
// RUN: mlir-opt-22 %S/inputs/many-dialects.mlir --strip-debuginfo --emit-bytecode -o whole.mlirbc
// RUN: for size in 4 5 30 $(seq 100 500 $(wc -c < whole.mlirbc)); do \
// RUN:   head -c $size whole.mlirbc | not terrace opt 2> message && grep -q error: message || exit 1; done
// RUN: for at in $(seq 20 197 $(($(wc -c < whole.mlirbc) - 1))); do \
// RUN:   cp whole.mlirbc bad.mlirbc; printf '\x7f' | dd of=bad.mlirbc bs=1 seek=$at conv=notrunc status=none; \
// RUN:   terrace opt bad.mlirbc -o %t 2> message; status=$?; \
// RUN:   [ $status = 0 ] || { [ $status = 1 ] && grep -q error: message; } || exit 1; done

// -----

// The outer array is made to hold itself, at which upstream's reader never stops. The pattern is the dictionary, its key
// and that array, whose element comes last.
// RUN: mlir-opt-22 %s --strip-debuginfo --emit-bytecode -o loop.mlirbc
// RUN: at=$(LC_ALL=C grep -obUaP '\x03\x03\x03\x05\x05\x05\x01\x03\x07' loop.mlirbc | cut -d: -f1); \
// RUN:   printf '\x05' | dd of=loop.mlirbc bs=1 seek=$((at + 8)) conv=notrunc status=none
// RUN: not terrace opt loop.mlirbc 2>&1
// CHECK: error: cannot read 'loop.mlirbc': MLIR did not come to an end
module attributes {a.b = [[]]} {}

// -----

// Nesting without end.
// RUN: { printf '%%0 = tensor.empty() {a = '; head -c 20000000 /dev/zero | tr '\0' '['; } > deep.mlir
// RUN: not terrace opt deep.mlir 2>&1
// CHECK: error:

// -----

// RUN: not terrace run %s --engine llvm -- 8 2>&1
// CHECK: error: the program, or LLVM in compiling it, accessed memory that it does not have
func.func @main(%address: index) -> i32 {
  %pointer = cfg.int_to_ptr %address
  %x = cfg.load %pointer : i32
  return %x : i32
}

// -----

// RUN: not terrace run %s --engine llvm 2>&1
// CHECK: error: LLVM cannot link the program
// CHECK: note: {{.*}}nowhere_to_be_found
func.func private @nowhere_to_be_found()
func.func @main() {
  call @nowhere_to_be_found() : () -> ()
  return
}
