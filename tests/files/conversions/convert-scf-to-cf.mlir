// RUN: terrace opt %s --convert-scf-to-cf

// The steps that 27 takes to reach 1, each scored by a switch.
// CHECK-NOT: scf.
// RESULT: 17421
func.func @main() -> i64 {
  %zero = arith.constant 0 : i64
  %one = arith.constant 1 : i64
  %three = arith.constant 3 : i64
  %start = arith.constant 27 : i64
  %r:3 = scf.while (%n = %start, %score = %zero) : (i64, i64) -> (i64, i64, i1) {
    %more = arith.cmpi ne, %n, %one : i64
    %odd = arith.trunci %n : i64 to i1
    scf.condition(%more) %score, %n, %odd : i64, i64, i1
  } do {
  ^bb0(%score: i64, %n: i64, %odd: i1):
    %next = scf.if %odd -> i64 {
      %triple = arith.muli %n, %three : i64
      %up = arith.addi %triple, %one : i64
      scf.yield %up : i64
    } else {
      %half = arith.shrui %n, %one : i64
      scf.yield %half : i64
    }
    %rest = arith.remui %n, %three : i64
    %case = arith.index_cast %rest : i64 to index
    %points = scf.index_switch %case -> i64
    case 2 {
      %chosen = scf.execute_region -> i64 {
        cf.cond_br %odd, ^odd, ^even
      ^odd:
        scf.yield %n : i64
      ^even:
        scf.yield %three : i64
      }
      scf.yield %chosen : i64
    }
    case 0 {
      scf.yield %start : i64
    }
    default {
      scf.yield %one : i64
    }
    %total = arith.addi %score, %points : i64
    scf.yield %next, %total : i64, i64
  }
  return %r#0 : i64
}

// -----

// CHECK-NOT: scf.
// RESULT: 3048192010
func.func @main() -> i64 {
  %c1 = arith.constant 1 : index
  %c2 = arith.constant 2 : index
  %c6 = arith.constant 6 : index
  %one = arith.constant 1 : i64
  %r:2 = scf.parallel (%i, %j) = (%c1, %c2) to (%c6, %c6) step (%c2, %c1) init (%one, %one) -> (i64, i64) {
    %k = arith.addi %i, %j : index
    %wide = arith.index_cast %k : index to i64
    scf.reduce(%wide, %wide : i64, i64) {
    ^bb0(%a: i64, %b: i64):
      %product = arith.muli %a, %b : i64
      scf.reduce.return %product : i64
    }, {
    ^bb0(%a: i64, %b: i64):
      %greater = arith.cmpi sgt, %a, %b : i64
      %most = scf.if %greater -> i64 {
        scf.yield %a : i64
      } else {
        scf.yield %b : i64
      }
      scf.reduce.return %most : i64
    }
  }
  %sum = arith.addi %r#0, %r#1 : i64
  return %sum : i64
}

// -----

// Narrow counters end even if their last step would wrap: 0 and 100, then 100 and 200 as unsigned.
// CHECK: arith.cmpi slt
// CHECK: arith.cmpi ult
// RESULT: 400
func.func @main() -> i32 {
  %zero = arith.constant 0 : i8
  %step = arith.constant 100 : i8
  %signed_end = arith.constant 127 : i8
  %unsigned_end = arith.constant 255 : i8
  %none = arith.constant 0 : i32
  %first = scf.for %i = %zero to %signed_end step %step iter_args(%sum = %none) -> i32 : i8 {
    %wide = arith.extui %i : i8 to i32
    %next = arith.addi %sum, %wide : i32
    scf.yield %next : i32
  }
  %second = scf.for unsigned %i = %step to %unsigned_end step %step iter_args(%sum = %first) -> i32 : i8 {
    %wide = arith.extui %i : i8 to i32
    %next = arith.addi %sum, %wide : i32
    scf.yield %next : i32
  }
  return %second : i32
}

// -----

// A stack scope that runs again takes no more memory.
// CHECK: memref.alloca()
// CHECK: cf.br
// CHECK: cfg.stack_save
// CHECK: cfg.stack_restore
// RESULT: 6
func.func @main() -> index {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c4 = arith.constant 4 : index
  %r = scf.for %n = %c1 to %c4 step %c1 iter_args(%sum = %c0) -> index {
    %next = memref.alloca_scope -> index {
      %fixed = memref.alloca() : memref<index>
      %sized = memref.alloca(%n) : memref<?xindex>
      scf.for %i = %c0 to %n step %c1 {
        memref.store %n, %sized[%i] : memref<?xindex>
      }
      memref.store %sum, %fixed[] : memref<index>
      %a = memref.load %fixed[] : memref<index>
      %b = memref.load %sized[%c0] : memref<?xindex>
      %both = arith.addi %a, %b : index
      memref.alloca_scope.return %both : index
    }
    scf.yield %next : index
  }
  return %r : index
}

// -----

func.func @too_early(%c: i1) {
  // expected-note @+1 {{lower this op first}}
  affine.for %i = 0 to 4 {
    // expected-error @+1 {{'scf.if' op cannot become branches within 'affine.for'}}
    scf.if %c {
    }
  }
  return
}

// -----

// A step past the end of the range does not wrap round to below the bound.
// RUN: terrace run %s --target hexagon -- 0 2000000000 1500000000
// RUN: terrace run %s -- 0 2000000000 1500000000
// CHECK: {{^}}2{{$}}
// CHECK-NEXT: {{^}}3{{$}}
func.func @main(%lower: index, %upper: index, %step: index) -> (i32, i32) {
  %zero = arith.constant 0 : i32
  %one = arith.constant 1 : i32
  %signed = scf.for %i = %lower to %upper step %step iter_args(%count = %zero) -> i32 {
    %next = arith.addi %count, %one : i32
    scf.yield %next : i32
  }
  %near_end = arith.constant -10000 : index
  %end = arith.constant -1 : index
  %page = arith.constant 4096 : index
  %unsigned = scf.for unsigned %i = %near_end to %end step %page iter_args(%count = %zero) -> i32 {
    %next = arith.addi %count, %one : i32
    scf.yield %next : i32
  }
  return %signed, %unsigned : i32, i32
}
