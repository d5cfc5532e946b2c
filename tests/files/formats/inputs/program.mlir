module {
  memref.global "private" constant @weights : memref<4xi32> = dense<[3, -1, 4, 2]>
  func.func @smooth(%arg0: index, %arg1: memref<8x8xi32>) attributes {no_inline} {
    %0 = memref.get_global @weights : memref<4xi32>
    affine.for %arg2 = 1 to %arg0 {
      affine.for %arg3 = 1 to 8 {
        %1 = affine.load %arg1[%arg2 - 1, %arg3] : memref<8x8xi32>
        %2 = affine.load %arg1[%arg2, %arg3 - 1] : memref<8x8xi32>
        %3 = affine.load %0[%arg3 mod 4] : memref<4xi32>
        %4 = arith.muli %1, %3 : i32
        %5 = arith.addi %4, %2 : i32
        affine.store %5, %arg1[%arg2, %arg3] : memref<8x8xi32>
      }
    }
    return
  }
  func.func @choose(%arg0: i32, %arg1: i32) -> i32 attributes {no_inline} {
    %0 = arith.cmpi slt, %arg0, %arg1 : i32
    cf.cond_br %0, ^bb1, ^bb2
  ^bb1:
    %1 = arith.addi %arg0, %arg1 : i32
    cf.br ^bb3(%1 : i32)
  ^bb2:
    %2 = arith.subi %arg0, %arg1 : i32
    cf.br ^bb3(%2 : i32)
  ^bb3(%3: i32):
    return %3 : i32
  }
  func.func @norm(%arg0: i32) -> i32 attributes {no_inline} {
    %0 = arith.sitofp %arg0 : i32 to f32
    %1 = vector.broadcast %0 : f32 to vector<4xf32>
    %cst = arith.constant dense<[1.000000e+00, -2.000000e+00, 5.000000e-01, -4.000000e+00]> : vector<4xf32>
    %2 = arith.mulf %1, %cst : vector<4xf32>
    %3 = math.absf %2 : vector<4xf32>
    %4 = vector.extract %3[3] : f32 from vector<4xf32>
    %5 = arith.fptosi %4 : f32 to i32
    return %5 : i32
  }
  func.func @main() -> i32 {
    %c0 = arith.constant 0 : index
    %c1 = arith.constant 1 : index
    %c8 = arith.constant 8 : index
    %0 = llvm.mlir.undef : i32
    %alloca = memref.alloca() : memref<8x8xi32>
    scf.for %arg0 = %c0 to %c8 step %c1 {
      scf.for %arg1 = %c0 to %c8 step %c1 {
        %5 = arith.addi %arg0, %arg1 : index
        %6 = arith.index_cast %5 : index to i32
        memref.store %6, %alloca[%arg0, %arg1] : memref<8x8xi32>
      }
    }
    call @smooth(%c8, %alloca) : (index, memref<8x8xi32>) -> ()
    %1 = affine.load %alloca[3, 5] : memref<8x8xi32>
    %2 = affine.load %alloca[4, 2] : memref<8x8xi32>
    %3 = call @choose(%1, %2) : (i32, i32) -> i32
    %4 = call @norm(%3) : (i32) -> i32
    return %4 : i32
  }
}
