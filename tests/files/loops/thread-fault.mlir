// Of two threads, the second runs iteration 1. There it reads from address 8, or divides by zero, or fails an assertion.
// RUN: for fault in 0 1 2; do \
// RUN:   OMP_NUM_THREADS=2 terrace run %s --parallel -- $fault 2>&1 && echo "status 0" || echo "status $?"; done
// CHECK: error:
// CHECK: status 1{{$}}
// CHECK: error:
// CHECK: status 1{{$}}
// CHECK: the second thread gives up
// CHECK: status 1{{$}}
func.func @main(%fault: index) -> index {
  %results = memref.alloca() : memref<2xindex>
  scf.forall (%i) in (2) {
    %result = func.call @work(%i, %fault) {no_inline} : (index, index) -> index
    memref.store %result, %results[%i] : memref<2xindex>
  }
  %last = affine.load %results[1] : memref<2xindex>
  return %last : index
}

func.func private @work(%i: index, %fault: index) -> index {
  %c1 = arith.constant 1 : index
  %c8 = arith.constant 8 : index
  %is_second = arith.cmpi eq, %i, %c1 : index
  %case = arith.select %is_second, %fault, %c8 : index
  %result = scf.index_switch %case -> index
  case 0 {
    %pointer = cfg.int_to_ptr %c8
    %loaded = cfg.load %pointer : index
    scf.yield %loaded : index
  }
  case 1 {
    %zero = arith.subi %i, %fault : index
    %quotient = arith.divsi %c8, %zero : index
    scf.yield %quotient : index
  }
  case 2 {
    %holds = arith.cmpi eq, %i, %fault : index
    cf.assert %holds, "the second thread gives up"
    scf.yield %i : index
  }
  default {
    scf.yield %i : index
  }
  return %result : index
}
