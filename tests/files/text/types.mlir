// RUN: bash %S/inputs/like-mlir.sh %s
func.func private @integers(i0, i1, i7, i64, i128, i16777215, si8, ui32, index)
func.func private @floats(f16, bf16, f32, f64, f80, f128, tf32, f8E5M2, f8E4M3FN, f4E2M1FN)
func.func private @others(none, complex<f32>, complex<i8>, tuple<>, tuple<i32, tuple<f32>>)

// -----

func.func private @vectors(vector<f32>, vector<4xf32>, vector<2x3xindex>, vector<[4]xi1>, vector<2x[4]x8xbf16>)
func.func private @tensors(tensor<f32>, tensor<*xf32>, tensor<0x4xi8>, tensor<?x4xvector<2xf32>>, tensor<4xf32, "sparse">)
func.func private @spaces(tensor< 4 x ? x f32 >, vector<4 x f32>, memref<0x0xf32>)

// -----

func.func private @memrefs(memref<f32>, memref<*xf32>, memref<*xf32, 3>, memref<?x4xf32, 0>, memref<4xmemref<?xi8>>)
func.func private @spaces(memref<4xf32, 1>, memref<4xf32, 2 : i32>, memref<4xf32, "shared">, memref<4xf32, {a}>)
func.func private @strides(memref<4x?xf32, strided<[?, 1]>>, memref<4xf32, strided<[-2], offset: ?>, 1>,
                           memref<f32, strided<[], offset: 3>>, memref<4xf32, strided<[1], offset: 0>>)
func.func private @maps(memref<4x4xf32, affine_map<(i, j) -> (i, j)>>, memref<4x4xf32, affine_map<(i, j)[s] -> (j + s, i)>>)

// -----

func.func private @functions(() -> (), (i32) -> i32, (i32, f32) -> (i32, f32), () -> (() -> i1)) -> ((i1) -> i1)

// -----

!pair = tuple<i32, i32>
!pairs = tuple<!pair, !pair>
func.func private @aliases(!pairs, tensor<4x!foreign.element>)
func.func private @foreign(!foreign.plain, !foreign.nested<a<b>, [c], "d>", (e) -> f>, !foreign<"quoted">)
