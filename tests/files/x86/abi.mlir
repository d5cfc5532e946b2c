// The attributes of MLIR's ABI, and its layout of vectors, as C sees them.
// RUN: terrace compile %s -O0 -o o0.o && cc o0.o %S/inputs/abi.c -o o0 && ./o0
// RUN: terrace compile %s -O3 --emit asm -o o3.s && cc o3.s %S/inputs/abi.c -o o3 && ./o3
// CHECK: take 200 -56 65535 -1 0 0 200
// CHECK-NEXT: show 4 200
// CHECK-NEXT: take_one 200
// CHECK-NEXT: results 200 200
// CHECK-NEXT: linked 4 7 12
// CHECK-NEXT: pick 24
// CHECK-NEXT: floats 1.5 -2.25
// CHECK-NEXT: padded 4
// CHECK-NEXT: rows 16 20 24 28
// CHECK-NEXT: bits ca 2 8 ff 13
func.func private @take(i8 {llvm.zeroext}, i8 {llvm.signext}, i16 {llvm.zeroext}, i1 {llvm.signext}, i32, i32, i8 {llvm.zeroext})
func.func private @show(memref<4xi64>, i8 {llvm.zeroext, llvm.noundef}) attributes {llvm.emit_c_interface}
func.func @calls(%f: (i8) -> ()) {
  %byte = arith.constant 200 : i8
  %half = arith.constant -1 : i16
  %true = arith.constant true
  %zero = arith.constant 0 : i32
  call @take(%byte, %byte, %half, %true, %zero, %zero, %byte) : (i8, i8, i16, i1, i32, i32, i8) -> ()
  %m = memref.alloca() : memref<4xi64>
  call @show(%m, %byte) : (memref<4xi64>, i8) -> ()
  call_indirect %f(%byte) {arg_attrs = [{llvm.zeroext}]} : (i8) -> ()
  return
}
func.func @low_byte(%x: i32) -> (i8 {llvm.zeroext}) attributes {llvm.emit_c_interface} {
  %byte = arith.trunci %x : i32 to i8
  return %byte : i8
}

func.func private @hidden(%x: i32) -> i32 attributes {llvm.emit_c_interface} {
  return %x : i32
}
func.func private @exported() -> i32 attributes {llvm.linkage = #llvm.linkage<external>} {
  %seven = arith.constant 7 : i32
  %same = call @hidden(%seven) : (i32) -> i32
  return %same : i32
}
func.func @replaced() -> i32 attributes {llvm.linkage = #llvm.linkage<weak>} {
  %one = arith.constant 1 : i32
  return %one : i32
}
func.func @local() -> i32 attributes {llvm.linkage = #llvm.linkage<internal>} {
  %ten = arith.constant 10 : i32
  return %ten : i32
}
func.func @sum_of_linked() -> i32 {
  %a = call @replaced() : () -> i32
  %b = call @local() : () -> i32
  %sum = arith.addi %a, %b : i32
  return %sum : i32
}

func.func private @second_half(memref<4xi64>, i8 {llvm.zeroext}) -> memref<2xi64> attributes {llvm.bareptr}
func.func @pick(%m: memref<4xi64>, %i: index) -> i64 attributes {llvm.bareptr} {
  %byte = arith.constant 200 : i8
  %half = call @second_half(%m, %byte) : (memref<4xi64>, i8) -> memref<2xi64>
  %x = memref.load %m[%i] : memref<4xi64>
  %y = memref.load %half[%i] : memref<2xi64>
  %sum = arith.addi %x, %y : i64
  return %sum : i64
}

func.func private @printf(i64, f64, f64) -> i32 attributes {func.varargs = true}
func.func @print_floats(%format: i64) {
  %x = arith.constant 1.5 : f64
  %y = arith.constant -2.25 : f64
  %count = call @printf(%format, %x, %y) : (i64, f64, f64) -> i32
  return
}

func.func @padded(%m: memref<2xvector<3xf32>>) -> f32 attributes {llvm.emit_c_interface} {
  %v = affine.load %m[1] : memref<2xvector<3xf32>>
  %x = vector.extract %v[0] : f32 from vector<3xf32>
  return %x : f32
}
func.func @rows(%m: memref<2xvector<2x3xf32>>) attributes {llvm.emit_c_interface} {
  %v = affine.load %m[1] : memref<2xvector<2x3xf32>>
  %twice = arith.addf %v, %v : vector<2x3xf32>
  affine.store %twice, %m[0] : memref<2xvector<2x3xf32>>
  return
}
func.func @bits(%m: memref<2xvector<8xi1>>, %n: memref<2xvector<3xi24>>) attributes {llvm.emit_c_interface} {
  %v = affine.load %m[1] : memref<2xvector<8xi1>>
  %ones = arith.constant dense<true> : vector<8xi1>
  %flipped = arith.xori %v, %ones : vector<8xi1>
  affine.store %flipped, %m[0] : memref<2xvector<8xi1>>
  %w = affine.load %n[1] : memref<2xvector<3xi24>>
  %twice = arith.addi %w, %w : vector<3xi24>
  affine.store %twice, %n[0] : memref<2xvector<3xi24>>
  return
}

// -----
// A variadic callee learns from `al` how many vector registers it gets, and a 256-bit argument on the stack is aligned.
// RUN: terrace compile %s --cpu x86-64-v3 --emit asm
// CHECK-LABEL: variadic:
// CHECK: mov $2, %eax
// CHECK: call
// CHECK-LABEL: wide:
// CHECK: and $-32, %rsp
// CHECK: call
func.func private @printf(i64, f64, f64) attributes {func.varargs = true}
func.func @variadic(%format: i64, %x: f64) {
  call @printf(%format, %x, %x) : (i64, f64, f64) -> ()
  return
}
!v = vector<8xf32>
func.func private @nine(!v, !v, !v, !v, !v, !v, !v, !v, !v)
func.func @wide(%v: !v) {
  call @nine(%v, %v, %v, %v, %v, %v, %v, %v, %v) : (!v, !v, !v, !v, !v, !v, !v, !v, !v) -> ()
  return
}

// -----
// Every engine has the same layout.
// RUN: terrace opt %s --lower-affine --convert-to-cfg
// CHECK: cfg.store {{.*}} : i8
// RESULT: 5
// RESULT: 33
func.func @main() -> (i8, i8) {
  %c0 = arith.constant 0 : index
  %bytes = memref.alloca() : memref<4xi8>
  %flags = memref.view %bytes[%c0][] : memref<4xi8> to memref<2xvector<3xi1>>
  %nibbles = memref.view %bytes[%c0][] : memref<4xi8> to memref<2xvector<3xi4>>
  %f = arith.constant dense<[true, false, true]> : vector<3xi1>
  %n = arith.constant dense<[1, 2, 3]> : vector<3xi4>
  affine.store %f, %flags[1] : memref<2xvector<3xi1>>
  affine.store %n, %nibbles[1] : memref<2xvector<3xi4>>
  %x = affine.load %bytes[1] : memref<4xi8>
  %y = affine.load %bytes[2] : memref<4xi8>
  return %x, %y : i8, i8
}
