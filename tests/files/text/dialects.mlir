// RUN: bash %S/inputs/like-mlir.sh %s
func.func @constants() {
  %0 = arith.constant -1 : index
  %1 = arith.constant true
  %2 = arith.constant 300 : i16
  %3 = arith.constant 300 : i16
  %4 = arith.constant {note} 2.5 : f32
  %5 = arith.constant dense<[1, 2]> : vector<2xi32>
  %6 = arith.constant dense<1.0> : tensor<2xf64>
  return
}

// -----

func.func @integers(%a: i32, %v: vector<4xi8>, %i: index) {
  %0 = arith.addi %a, %a overflow<nsw> : i32
  %1 = arith.subi %a, %a overflow<nuw, nsw> {note} : i32
  %2 = arith.muli %v, %v overflow<none> : vector<4xi8>
  %3 = arith.shli %i, %i overflow<nuw> : index
  %4 = arith.divsi %a, %a exact : i32
  %5 = arith.shrui %a, %a exact : i32
  %6 = arith.ceildivui %a, %a : i32
  %9 = arith.cmpi ult, %v, %v : vector<4xi8>
  %10 = arith.cmpi "sge", %i, %i : index
  %11 = arith.select %9, %v, %v : vector<4xi1>, vector<4xi8>
  %12 = arith.select %10, %v, %v : vector<4xi8>
  %13 = math.ctpop %a : i32
  %14 = math.ipowi %a, %a : i32
  return
}

// -----

func.func @floats(%x: f32, %v: vector<2xf64>, %n: i32) {
  %0 = arith.addf %x, %x fastmath<fast> : f32
  %1 = arith.mulf %v, %v fastmath<contract, nnan> : vector<2xf64>
  %2 = arith.negf %x fastmath<none> : f32
  %3 = arith.cmpf uno, %x, %x fastmath<ninf> : f32
  %4 = arith.maxnumf %x, %x : f32
  %5 = math.sqrt %v fastmath<afn> : vector<2xf64>
  %6 = math.fma %x, %x, %x : f32
  %7 = math.fpowi %x, %n : f32, i32
  %8 = math.isnan %x : f32
  %9 = math.atan2 %x, %x : f32
  %10 = math.clampf %x to [%x, %x] : f32
  return
}

// -----

func.func @casts(%a: i32, %x: f32, %i: index, %v: vector<2xi16>) {
  %0 = arith.extsi %a : i32 to i64
  %1 = arith.trunci %a overflow<nsw> : i32 to i1
  %2 = arith.extf %x fastmath<contract> : f32 to f64
  %3 = arith.truncf %x : f32 to bf16
  %4 = arith.truncf %x to_nearest_even : f32 to f16
  %5 = arith.uitofp %v : vector<2xi16> to vector<2xf32>
  %6 = arith.index_castui %i : index to i8
  %7 = arith.bitcast %x : f32 to i32
  %8 = arith.fptosi %x : f32 to i8
  return
}

// -----

func.func private @declared(i32 {my.in}, f32) -> (i32 {my.out = 1 : i8}) attributes {my.pure}
func.func nested @nested()
func.func public @calls(%a: i32 {llvm.noundef}, %x: f32) -> (i32, f32) attributes {no_inline} {
  %0 = call @declared(%a, %x) : (i32, f32) -> i32
  %f = constant @declared : (i32, f32) -> i32
  %1 = func.call_indirect %f(%0, %x) : (i32, f32) -> i32
  func.call @nested() {no_inline} : () -> ()
  func.return %1, %x : i32, f32
}

// -----

// Respelled: cases are printed signed.
func.func @branches(%c: i1, %a: i32, %x: f32) {
  cf.assert %c, "a \"message\""
  cf.cond_br %c weights([3, 1]), ^one(%a : i32), ^two(%a, %x : i32, f32)
^one(%b: i32):
  cf.switch %b : i32, [
    default: ^done,
    -1: ^one(%a : i32),
    7: ^two(%b, %x : i32, f32)
  ]
^two(%d: i32, %y: f32):
  cf.switch %d : i32, [
    default: ^one(%d : i32)
  ]
^done:
  return
}

// -----

// Respelled: MLIR gives each of these results a name of its own.
func.func @pairs(%a: i32, %v: vector<4xi8>, %x: f32) {
  %sum, %carry = arith.addui_extended %v, %v : vector<4xi8>, vector<4xi1>
  %product:2 = arith.mulsi_extended %a, %a : i32
  %both:2 = math.sincos %x : f32
  return
}
