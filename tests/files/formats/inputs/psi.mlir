module {
  cfg.global "private" constant @weights size 16 align 4 = dense<[3, -1, 4, 2]> : tensor<4xi32>
  func.func @smooth(%arg0: index, %arg1: !cfg.ptr, %arg2: !cfg.ptr, %arg3: index, %arg4: index, %arg5: index, %arg6: index, %arg7: index) attributes {no_inline} {
    %c1 = arith.constant 1 : index
    %c8 = arith.constant 8 : index
    %c3 = arith.constant 3 : index
    %c4 = arith.constant 4 : index
    %c32 = arith.constant 32 : index
    %0 = cfg.address_of @weights
    cfg.cmpi_br slt, %c1, %arg0 : index, ^bb1, ^bb5
  ^bb1:
    %1 = cfg.ptr_add %arg2, %c4
    cfg.br ^bb2(%c1 : index)
  ^bb2(%2: index):
    %3 = arith.muli %2, %c32 : index
    %4 = cfg.ptr_add %1, %3
    cfg.br ^bb3(%c1, %4 : index, !cfg.ptr)
  ^bb3(%5: index, %6: !cfg.ptr):
    %7 = cfg.load %6 + -32 : i32
    %8 = cfg.load %6 + -4 : i32
    %9 = arith.andi %5, %c3 : index
    %10 = arith.muli %9, %c4 : index
    %11 = cfg.ptr_add %0, %10
    %12 = cfg.load %11 : i32
    %13 = arith.muli %7, %12 : i32
    %14 = arith.addi %13, %8 : i32
    cfg.store %14, %6 : i32
    %15 = arith.addi %5, %c1 : index
    %16 = cfg.ptr_add %6, %c4
    cfg.cmpi_br slt, %15, %c8 : index, ^bb3(%15, %16 : index, !cfg.ptr), ^bb4
  ^bb4:
    %17 = arith.addi %2, %c1 : index
    cfg.cmpi_br slt, %17, %arg0 : index, ^bb2(%17 : index), ^bb5
  ^bb5:
    return
  }
  func.func @choose(%arg0: i32, %arg1: i32) -> i32 attributes {no_inline} {
    %0 = arith.cmpi slt, %arg0, %arg1 : i32
    %true = arith.constant true
    %1 = arith.xori %0, %true : i1
    %2 = psi.guard %1 -> i32 {
      %5 = arith.subi %arg0, %arg1 : i32
      psi.yield %5 : i32
    }
    %3 = psi.guard %0 -> i32 {
      %5 = arith.addi %arg0, %arg1 : i32
      psi.yield %5 : i32
    }
    %4 = psi.merge [%1, %2], [%0, %3] : i32
    return %4 : i32
  }
  func.func @norm(%arg0: i32) -> i32 attributes {no_inline} {
    %cst = arith.constant dense<[1.000000e+00, -2.000000e+00, 5.000000e-01, -4.000000e+00]> : vector<4xf32>
    %0 = arith.sitofp %arg0 : i32 to f32
    %1 = vector.broadcast %0 : f32 to vector<4xf32>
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
    %c256 = arith.constant 256 : index
    %c32 = arith.constant 32 : index
    %c4 = arith.constant 4 : index
    %0 = cfg.alloca %c256 align 64
    cfg.br ^bb1(%c0 : index)
  ^bb1(%1: index):
    %2 = arith.muli %1, %c32 : index
    %3 = cfg.ptr_add %0, %2
    cfg.br ^bb2(%c0, %3 : index, !cfg.ptr)
  ^bb2(%4: index, %5: !cfg.ptr):
    %6 = arith.addi %1, %4 : index
    %7 = arith.index_cast %6 : index to i32
    cfg.store %7, %5 : i32
    %8 = arith.addi %4, %c1 : index
    %9 = cfg.ptr_add %5, %c4
    cfg.cmpi_br slt, %8, %c8 : index, ^bb2(%8, %9 : index, !cfg.ptr), ^bb3
  ^bb3:
    %10 = arith.addi %1, %c1 : index
    cfg.cmpi_br slt, %10, %c8 : index, ^bb1(%10 : index), ^bb4
  ^bb4:
    cfg.call @smooth(%c8, %0, %0, %c0, %c8, %c8, %c8, %c1) : (index, !cfg.ptr, !cfg.ptr, index, index, index, index, index) -> ()
    %11 = cfg.load %0 + 116 : i32
    %12 = cfg.load %0 + 136 : i32
    %13 = cfg.call @choose(%11, %12) : (i32, i32) -> i32
    %14 = cfg.call @norm(%13) : (i32) -> i32
    return %14 : i32
  }
}
