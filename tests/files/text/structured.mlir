// RUN: bash %S/inputs/like-mlir.sh %s
func.func @scf(%n: index, %k: i32, %c: i1, %x: f32) {
  scf.for %i = %n to %n step %n {
  } {note}
  %0:2 = scf.for unsigned %i = %k to %k step %k iter_args(%a = %x, %b = %k) -> (f32, i32) : i32 {
    scf.yield %a, %i : f32, i32
  }
  scf.if %c {
  }
  %1 = scf.if %c -> f32 {
    scf.yield %x : f32
  } else {
    scf.yield %0#0 : f32
  }
  %2 = scf.while (%a = %k) : (i32) -> f32 {
    scf.condition(%c) %x : f32
  } do {
  ^bb0(%b: f32):
    scf.yield %k : i32
  } attributes {note}
  scf.index_switch %n
  case -2 {
    scf.yield
  }
  default {
  }
  %3 = scf.execute_region -> i32 no_inline {
    scf.yield %k : i32
  }
  scf.parallel (%i) = (%n) to (%n) step (%n) {
  }
  %4:2 = scf.parallel (%i, %j) = (%n, %n) to (%n, %n) step (%n, %n) init (%x, %n) -> (f32, index) {
    scf.reduce(%x, %j : f32, index) {
    ^bb0(%a: f32, %b: f32):
      scf.reduce.return %a : f32
    }, {
    ^bb0(%a: index, %b: index):
      scf.reduce.return %b : index
    }
  }
  return
}
// Respelled: MLIR leaves out brackets around one type, and keeps an empty reduce.

// -----

// Respelled: MLIR leaves out brackets around one type.
func.func @affine(%m: memref<?x8xf32>, %n: index, %x: f32) {
  %0 = affine.for %i = -3 to %n step 2 iter_args(%a = %x) -> f32 {
    affine.for %j = max affine_map<(d)[s] -> (d, s - 4)>(%i)[%n] to min affine_map<(d) -> (d + 8, 99)>(%i) {
      %e = affine.load %m[%i + symbol(%n), %j floordiv 2] : memref<?x8xf32>
      affine.store %e, %m[%j, 0] : memref<?x8xf32>
      %v = affine.vector_load %m[%j, 4] : memref<?x8xf32>, vector<4xf32>
      affine.vector_store %v, %m[%i mod 3, 0] : memref<?x8xf32>, vector<4xf32>
    }
    %p = affine.apply affine_map<(d)[s] -> (d * 2 + s)>(%i)[%n]
    %q = affine.min affine_map<(d) -> (d, 4)>(%p)
    %r = affine.max affine_map<()[s] -> (s, 4)>()[%n]
    %b = affine.if affine_set<(d)[s] : (d - s >= 0, d mod 2 == 0)>(%i)[%n] -> f32 {
      affine.yield %a : f32
    } else {
      affine.yield %x : f32
    }
    affine.yield %b : f32
  }
  %1:2 = affine.parallel (%i, %j) = (0, max(1, symbol(%n))) to (min(symbol(%n), 9), 20) step (2, 1) reduce ("addf", "ori") -> (f32, i32) {
    %k = arith.index_cast %j : index to i32
    affine.yield %x, %k : f32, i32
  }
  return
}

// -----

// Respelled: MLIR writes a vector's position otherwise.
func.func @vector(%m: memref<?xf32>, %i: index, %x: f32) {
  %0 = vector.load %m[%i] : memref<?xf32>, vector<2xf32>
  %1 = vector.broadcast %x : f32 to vector<2xf32>
  %2 = vector.from_elements %x, %x : vector<2xf32>
  %3 = vector.fma %0, %1, %2 : vector<2xf32>
  %4 = vector.extract %3[%i] : f32 from vector<2xf32>
  %5 = vector.insert %4, %3 [1] : f32 into vector<2xf32>
  %6 = vector.shuffle %5, %0 [3, 0, -1] : vector<2xf32>, vector<2xf32>
  %7 = vector.reduction <add>, %6, %x fastmath<reassoc> : vector<3xf32> into f32
  %8 = vector.reduction <maxnumf>, %6 : vector<3xf32> into f32
  %9 = vector.step : vector<4xindex>
  vector.store %5, %m[%i] : memref<?xf32>, vector<2xf32>
  return
}
