// RESULT: 3638666107965576

// On Hexagon, a load that is skipped shares its packet with a guarded transfer, which must still happen.
module {
  func.func @first(%arg0: memref<8xi32>, %arg1: memref<8xi32>, %arg2: i32, %arg3: i32, %arg4: i32, %arg5: i32, %arg6: i32, %arg7: i32, %arg8: i32, %arg9: i32, %arg10: i32) -> (i64, i32, i32, i32) {
    %c1_i32 = arith.constant 1 : i32
    %c0_i64 = arith.constant 0 : i64
    %0 = math.cttz %arg10 : i32
    %c2147483647_i32 = arith.constant 2147483647 : i32
    %c0_i32 = arith.constant 0 : i32
    %1 = arith.cmpi sge, %0, %c0_i32 : i32
    %c0_i32_0 = arith.constant 0 : i32
    cf.cond_br %1, ^bb1(%c1_i32, %c0_i64, %c2147483647_i32 : i32, i64, i32), ^bb1(%c1_i32, %c0_i64, %c0_i32_0 : i32, i64, i32)
  ^bb1(%2: i32, %3: i64, %4: i32):
    %c0_i32_1 = arith.constant 0 : i32
    %c0_i32_2 = arith.constant 0 : i32
    %5 = arith.cmpi sge, %arg10, %c0_i32_1 : i32
    %c0_i32_3 = arith.constant 0 : i32
    %c0_i64_4 = arith.constant 0 : i64
    %c0_i64_5 = arith.constant 0 : i64
    cf.cond_br %5, ^bb3(%c0_i32_1, %c0_i64_5, %c0_i32_1, %c0_i32_2 : i32, i64, i32, i32), ^bb2(%c0_i32_1, %c0_i64_4, %c0_i32_1, %c0_i32_3 : i32, i64, i32, i32)
  ^bb2(%6: i32, %7: i64, %8: i32, %9: i32):
    %c0_i64_6 = arith.constant 0 : i64
    %c0_i32_7 = arith.constant 0 : i32
    cf.br ^bb4(%c0_i32_7, %c0_i64_6, %arg3 : i32, i64, i32)
  ^bb3(%10: i32, %11: i64, %12: i32, %13: i32):
    %c2 = arith.constant 2 : index
    %14 = memref.load %arg0[%c2] : memref<8xi32>
    %c43_i32 = arith.constant 43 : i32
    %c2147483647_i32_8 = arith.constant 2147483647 : i32
    %c0_i32_9 = arith.constant 0 : i32
    %15 = arith.cmpi sle, %c0_i32_9, %14 : i32
    %16 = arith.select %15, %c43_i32, %c2147483647_i32_8 : i32
    %c1 = arith.constant 1 : index
    %c2_i32 = arith.constant 2 : i32
    memref.store %c2_i32, %arg1[%c1] : memref<8xi32>
    %c0 = arith.constant 0 : index
    memref.store %2, %arg1[%c0] : memref<8xi32>
    %17 = arith.extsi %4 : i32 to i64
    %c0_i64_10 = arith.constant 0 : i64
    %18 = arith.addi %c0_i64_10, %17 : i64
    %c0_i32_11 = arith.constant 0 : i32
    cf.br ^bb4(%c0_i32_11, %18, %16 : i32, i64, i32)
  ^bb4(%19: i32, %20: i64, %21: i32):
    %c0_12 = arith.constant 0 : index
    memref.store %arg8, %arg0[%c0_12] : memref<8xi32>
    %22 = arith.extui %21 : i32 to i64
    %c1000003_i64 = arith.constant 1000003 : i64
    %23 = arith.muli %20, %c1000003_i64 : i64
    %24 = arith.addi %23, %22 : i64
    %c1000003_i64_13 = arith.constant 1000003 : i64
    %25 = arith.muli %24, %c1000003_i64_13 : i64
    %c0_i32_14 = arith.constant 0 : i32
    %c0_i32_15 = arith.constant 0 : i32
    return %25, %c0_i32_14, %21, %c0_i32_15 : i64, i32, i32, i32
  }
  func.func @second(%arg0: memref<8xi32>, %arg1: memref<8xi32>, %arg2: i32, %arg3: i32) -> i64 {
    %c0_i64 = arith.constant 0 : i64
    %c-18_i32 = arith.constant -18 : i32
    %0 = arith.subi %c-18_i32, %arg3 : i32
    %c0 = arith.constant 0 : index
    %1 = memref.load %arg0[%c0] : memref<8xi32>
    %c4096_i32 = arith.constant 4096 : i32
    %c0_i32 = arith.constant 0 : i32
    %c0_i32_0 = arith.constant 0 : i32
    %c0_i32_1 = arith.constant 0 : i32
    %c0_i32_2 = arith.constant 0 : i32
    %c0_i32_3 = arith.constant 0 : i32
    %c0_i32_4 = arith.constant 0 : i32
    %2:4 = call @first(%arg1, %arg1, %c0_i32_1, %1, %c0_i32_3, %c4096_i32, %c0_i32_2, %c0_i32_4, %c0_i32_0, %c0_i32, %0) : (memref<8xi32>, memref<8xi32>, i32, i32, i32, i32, i32, i32, i32, i32, i32) -> (i64, i32, i32, i32)
    %3 = arith.addi %c0_i64, %2#0 : i64
    return %3 : i64
  }
  memref.global @inputs : memref<6xi64> = dense<[132, 1, 5086, -1, 2, 20818524369]>
  func.func @main() -> i64 {
    %0 = memref.get_global @inputs : memref<6xi64>
    %c0_i32 = arith.constant 0 : i32
    %c0_i32_0 = arith.constant 0 : i32
    %c0_i32_1 = arith.constant 0 : i32
    %c4 = arith.constant 4 : index
    %1 = memref.load %0[%c4] : memref<6xi64>
    %2 = arith.trunci %1 : i64 to i32
    %c5 = arith.constant 5 : index
    %3 = memref.load %0[%c5] : memref<6xi64>
    %4 = arith.trunci %3 : i64 to i32
    %alloc = memref.alloc() : memref<8xi32>
    %alloca = memref.alloca() : memref<8xi32>
    %c0 = arith.constant 0 : index
    %c1 = arith.constant 1 : index
    %c8 = arith.constant 8 : index
    scf.for %arg0 = %c0 to %c8 step %c1 {
      %8 = arith.index_cast %arg0 : index to i32
      %9 = arith.addi %4, %8 : i32
      %c0_4 = arith.constant 0 : index
      memref.store %9, %alloc[%c0_4] : memref<8xi32>
      %c0_i32_5 = arith.constant 0 : i32
      memref.store %c0_i32_5, %alloca[%arg0] : memref<8xi32>
    }
    %c0_i64 = arith.constant 0 : i64
    %c-2147483648_i32 = arith.constant -2147483648 : i32
    %c0_i32_2 = arith.constant 0 : i32
    %c0_i32_3 = arith.constant 0 : i32
    %5:4 = call @first(%alloca, %alloca, %c0_i32_2, %2, %c0_i32_0, %c0_i32_3, %c0_i32, %c-2147483648_i32, %4, %c0_i32_1, %4) : (memref<8xi32>, memref<8xi32>, i32, i32, i32, i32, i32, i32, i32, i32, i32) -> (i64, i32, i32, i32)
    %6 = call @second(%alloc, %alloca, %c0_i32_1, %5#2) : (memref<8xi32>, memref<8xi32>, i32, i32) -> i64
    %7 = arith.addi %c0_i64, %6 : i64
    return %7 : i64
  }
}
