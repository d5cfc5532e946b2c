#map = affine_map<() -> (1)>
#map1 = affine_map<()[s0] -> (s0)>
#map2 = affine_map<() -> (8)>
#map3 = affine_map<(d0, d1) -> (d0 - 1, d1)>
#map4 = affine_map<(d0, d1) -> (d0, d1 - 1)>
#map5 = affine_map<(d0) -> (d0 mod 4)>
#map6 = affine_map<(d0, d1) -> (d0, d1)>
#map7 = affine_map<() -> (3, 5)>
#map8 = affine_map<() -> (4, 2)>
"builtin.module"() ({
  "memref.global"() <{constant, initial_value = dense<[3, -1, 4, 2]> : tensor<4xi32>, sym_name = "weights", sym_visibility = "private", type = memref<4xi32>}> : () -> () loc("program.mlir":2:3)
  "func.func"() <{function_type = (index, memref<8x8xi32>) -> (), no_inline, sym_name = "smooth"}> ({
  ^bb0(%arg0: index loc("program.mlir":3:21), %arg1: memref<8x8xi32> loc("program.mlir":3:35)):
    %0 = "memref.get_global"() <{name = @weights}> : () -> memref<4xi32> loc("program.mlir":4:10)
    "affine.for"(%arg0) <{lowerBoundMap = #map, operandSegmentSizes = array<i32: 0, 1, 0>, step = 1 : index, upperBoundMap = #map1}> ({
    ^bb0(%arg2: index loc("program.mlir":5:16)):
      "affine.for"() <{lowerBoundMap = #map, operandSegmentSizes = array<i32: 0, 0, 0>, step = 1 : index, upperBoundMap = #map2}> ({
      ^bb0(%arg3: index loc("program.mlir":6:18)):
        %1 = "affine.load"(%arg1, %arg2, %arg3) <{map = #map3}> : (memref<8x8xi32>, index, index) -> i32 loc("program.mlir":7:14)
        %2 = "affine.load"(%arg1, %arg2, %arg3) <{map = #map4}> : (memref<8x8xi32>, index, index) -> i32 loc("program.mlir":8:14)
        %3 = "affine.load"(%0, %arg3) <{map = #map5}> : (memref<4xi32>, index) -> i32 loc("program.mlir":9:14)
        %4 = "arith.muli"(%1, %3) : (i32, i32) -> i32 loc("program.mlir":10:14)
        %5 = "arith.addi"(%4, %2) : (i32, i32) -> i32 loc("program.mlir":11:14)
        "affine.store"(%5, %arg1, %arg2, %arg3) <{map = #map6}> : (i32, memref<8x8xi32>, index, index) -> () loc("program.mlir":12:9)
        "affine.yield"() : () -> () loc("program.mlir":6:7)
      }) : () -> () loc("program.mlir":6:7)
      "affine.yield"() : () -> () loc("program.mlir":5:5)
    }) : (index) -> () loc("program.mlir":5:5)
    "func.return"() : () -> () loc("program.mlir":15:5)
  }) : () -> () loc("program.mlir":3:3)
  "func.func"() <{function_type = (i32, i32) -> i32, no_inline, sym_name = "choose"}> ({
  ^bb0(%arg0: i32 loc("program.mlir":17:21), %arg1: i32 loc("program.mlir":17:33)):
    %0 = "arith.cmpi"(%arg0, %arg1) <{predicate = 2 : i64}> : (i32, i32) -> i1 loc("program.mlir":18:10)
    "cf.cond_br"(%0)[^bb1, ^bb2] <{operandSegmentSizes = array<i32: 1, 0, 0>}> : (i1) -> () loc("program.mlir":19:5)
  ^bb1:
    %1 = "arith.addi"(%arg0, %arg1) : (i32, i32) -> i32 loc("program.mlir":21:10)
    "cf.br"(%1)[^bb3] : (i32) -> () loc("program.mlir":22:5)
  ^bb2:
    %2 = "arith.subi"(%arg0, %arg1) : (i32, i32) -> i32 loc("program.mlir":24:10)
    "cf.br"(%2)[^bb3] : (i32) -> () loc("program.mlir":25:5)
  ^bb3(%3: i32 loc("program.mlir":26:8)):
    "func.return"(%3) : (i32) -> () loc("program.mlir":27:5)
  }) : () -> () loc("program.mlir":17:3)
  "func.func"() <{function_type = (i32) -> i32, no_inline, sym_name = "norm"}> ({
  ^bb0(%arg0: i32 loc("program.mlir":29:19)):
    %0 = "arith.sitofp"(%arg0) : (i32) -> f32 loc("program.mlir":30:10)
    %1 = "vector.broadcast"(%0) : (f32) -> vector<4xf32> loc("program.mlir":31:10)
    %2 = "arith.constant"() <{value = dense<[1.000000e+00, -2.000000e+00, 5.000000e-01, -4.000000e+00]> : vector<4xf32>}> : () -> vector<4xf32> loc("program.mlir":32:12)
    %3 = "arith.mulf"(%1, %2) : (vector<4xf32>, vector<4xf32>) -> vector<4xf32> loc("program.mlir":33:10)
    %4 = "math.absf"(%3) : (vector<4xf32>) -> vector<4xf32> loc("program.mlir":34:10)
    %5 = "vector.extract"(%4) <{static_position = array<i64: 3>}> : (vector<4xf32>) -> f32 loc("program.mlir":35:10)
    %6 = "arith.fptosi"(%5) : (f32) -> i32 loc("program.mlir":36:10)
    "func.return"(%6) : (i32) -> () loc("program.mlir":37:5)
  }) : () -> () loc("program.mlir":29:3)
  "func.func"() <{function_type = () -> i32, sym_name = "main"}> ({
    %0 = "arith.constant"() <{value = 0 : index}> : () -> index loc("program.mlir":40:11)
    %1 = "arith.constant"() <{value = 1 : index}> : () -> index loc("program.mlir":41:11)
    %2 = "arith.constant"() <{value = 8 : index}> : () -> index loc("program.mlir":42:11)
    %3 = "llvm.mlir.undef"() : () -> i32 loc("program.mlir":43:10)
    %4 = "memref.alloca"() <{operandSegmentSizes = array<i32: 0, 0>}> : () -> memref<8x8xi32> loc("program.mlir":44:15)
    "scf.for"(%0, %2, %1) ({
    ^bb0(%arg0: index loc("program.mlir":45:13)):
      "scf.for"(%0, %2, %1) ({
      ^bb0(%arg1: index loc("program.mlir":46:15)):
        %9 = "arith.addi"(%arg0, %arg1) : (index, index) -> index loc("program.mlir":47:14)
        %10 = "arith.index_cast"(%9) : (index) -> i32 loc("program.mlir":48:14)
        "memref.store"(%10, %4, %arg0, %arg1) : (i32, memref<8x8xi32>, index, index) -> () loc("program.mlir":49:9)
        "scf.yield"() : () -> () loc("program.mlir":46:7)
      }) : (index, index, index) -> () loc("program.mlir":46:7)
      "scf.yield"() : () -> () loc("program.mlir":45:5)
    }) : (index, index, index) -> () loc("program.mlir":45:5)
    "func.call"(%2, %4) <{callee = @smooth}> : (index, memref<8x8xi32>) -> () loc("program.mlir":52:5)
    %5 = "affine.load"(%4) <{map = #map7}> : (memref<8x8xi32>) -> i32 loc("program.mlir":53:10)
    %6 = "affine.load"(%4) <{map = #map8}> : (memref<8x8xi32>) -> i32 loc("program.mlir":54:10)
    %7 = "func.call"(%5, %6) <{callee = @choose}> : (i32, i32) -> i32 loc("program.mlir":55:10)
    %8 = "func.call"(%7) <{callee = @norm}> : (i32) -> i32 loc("program.mlir":56:10)
    "func.return"(%8) : (i32) -> () loc("program.mlir":57:5)
  }) : () -> () loc("program.mlir":39:3)
}) : () -> () loc("program.mlir":1:1)
