// RUN: terrace opt %s --inline

// Callees with several returns, and calls within callees.
// CHECK-NOT: func.func private
// CHECK-NOT: call
// CHECK: return %c25_i64
// RESULT: 25
func.func private @abs(%x: i64) -> i64 {
  %zero = arith.constant 0 : i64
  %negative = arith.cmpi slt, %x, %zero : i64
  cf.cond_br %negative, ^flip, ^keep
^flip:
  %flipped = arith.subi %zero, %x : i64
  return %flipped : i64
^keep:
  return %x : i64
}
func.func private @area(%w: i64, %h: i64) -> i64 {
  %a = call @abs(%w) : (i64) -> i64
  %b = call @abs(%h) : (i64) -> i64
  %r = arith.muli %a, %b : i64
  return %r : i64
}
func.func @main() -> i64 {
  %w = arith.constant -5 : i64
  %h = arith.constant 5 : i64
  %r = call @area(%w, %h) : (i64, i64) -> i64
  return %r : i64
}

// -----

// A callee's stack is taken once, not in every iteration.
// RUN: terrace opt %s --convert-scf-to-cf --inline
// CHECK: memref.alloca
// CHECK: cf.br
// CHECK-NOT: call
// RESULT: 46
func.func private @through_memory(%x: i64) -> i64 {
  %cell = memref.alloca() : memref<i64>
  memref.store %x, %cell[] : memref<i64>
  %r = memref.load %cell[] : memref<i64>
  return %r : i64
}
func.func @main() -> i64 {
  %one = arith.constant 1 : i64
  %ten = arith.constant 10 : i64
  %r = scf.for %i = %one to %ten step %one iter_args(%sum = %one) -> i64 : i64 {
    %term = func.call @through_memory(%i) : (i64) -> i64
    %next = arith.addi %sum, %term : i64
    scf.yield %next : i64
  }
  return %r : i64
}

// -----

// RUN: terrace opt %s --inline=threshold=8 --remarks
func.func @again(%n: index) {
  call @again(%n) : (index) -> ()
  return
}
func.func @marked() attributes {no_inline} {
  return
}
func.func @scratch(%n: index) -> memref<?xi8> {
  %m = memref.alloca(%n) : memref<?xi8>
  return %m : memref<?xi8>
}
func.func @bounded(%m: memref<?xi8>, %n: index, %byte: i8) {
  affine.for %i = 0 to %n {
    affine.store %byte, %m[%i] : memref<?xi8>
  }
  return
}
func.func @branching() {
  cf.br ^end
^end:
  return
}
func.func @caller(%n: index, %byte: i8) {
  // expected-remark @+1 {{did not inline @again: it is recursive}}
  call @again(%n) : (index) -> ()
  // expected-remark @+1 {{did not inline @marked: it is marked no_inline}}
  call @marked() : () -> ()
  // expected-remark @+1 {{did not inline @scratch: it would take more stack}}
  %m = call @scratch(%n) : (index) -> memref<?xi8>
  // expected-remark @+1 {{inlined @bounded}}
  call @bounded(%m, %n, %byte) : (memref<?xi8>, index, i8) -> ()
  scf.for %i = %n to %n step %n {
    // expected-remark @+1 {{it has several blocks, and the call is in a region}}
    func.call @branching() : () -> ()
    // expected-remark @+1 {{only valid at the top of a function}}
    func.call @bounded(%m, %i, %byte) : (memref<?xi8>, index, i8) -> ()
  }
  return
}

// -----

// A large buffer stays out of a caller that recurses, in which every frame would have it.
// RUN: terrace opt %s --inline
// CHECK: call @leaf
// RESULT: 50005000
func.func private @leaf(%x: index) -> index {
  %buffer = memref.alloca() : memref<8192xindex>
  memref.store %x, %buffer[%x] : memref<8192xindex>
  %first = affine.load %buffer[0] : memref<8192xindex>
  return %first : index
}

func.func @sum(%n: index) -> index {
  %zero = arith.constant 0 : index
  %one = arith.constant 1 : index
  %is_last = arith.cmpi eq, %n, %zero : index
  cf.cond_br %is_last, ^last, ^more
^last:
  %nothing = call @leaf(%n) : (index) -> index
  return %nothing : index
^more:
  %less = arith.subi %n, %one : index
  %rest = call @sum(%less) : (index) -> index
  %total = arith.addi %rest, %n : index
  return %total : index
}

func.func @main() -> index {
  %n = arith.constant 10000 : index
  %total = call @sum(%n) : (index) -> index
  return %total : index
}
