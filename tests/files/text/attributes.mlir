// RUN: bash %S/inputs/like-mlir.sh %s
"a.integers"() {a = 0, b = -1 : i8, c = 255 : i8, d = 255 : ui8, e = -128 : si8, f = 0xFF : i16, g = 7 : index} : () -> ()
"a.limits"() {a = 9223372036854775807, b = -9223372036854775808, c = 18446744073709551615 : ui64, d = 0xFFFFFFFFFFFFFFFF} : () -> ()
"a.booleans"() {a = true, b = false, c = 1 : i1, d = -1 : i1, e = 1 : ui1, f = 0 : i0} : () -> ()
"a.wide"() {a = 170141183460469231731687303715884105727 : i128, b = -5 : i256, c = 18446744073709551616 : i65} : () -> ()

// -----

"a.doubles"() {a = 0.0, b = -0.0, c = 1.5, d = 0.1, e = 1.0e100, f = 4.9e-324, g = 1.7976931348623157e308, h = 1.} : () -> ()
"a.singles"() {a = 0.1 : f32, b = 16777217.0 : f32, c = 1.0e-45 : f32, d = 3.4028235e38 : f32, e = 1.0e39 : f32} : () -> ()
"a.halves"() {a = 0.3 : f16, b = 65504.0 : f16, c = 0.1 : bf16, d = 6.0e-8 : f16} : () -> ()
"a.special"() {a = 0x7F800000 : f32, b = 0xFFF0000000000000 : f64, c = 0x7FC00001 : f32, d = 0x7E00 : f16} : () -> ()

// -----

"a.digits"() {a = 3.141592653589793, b = 123456789.125, c = 0.00012345678, d = 1.2345678e-20, e = 0.333333343 : f32} : () -> ()
"a.whole"() {d = [123456789.0, 0.001234567], a = 123456789.0, b = 1234567890123456789012.0, c = 16777216.0 : f32} : () -> ()

// -----

"a.strings"() {a = "", b = "line\n\ttab \"quote\" back\\slash", c = "\00\7F\FF", d = "größe", e = "typed" : i32} : () -> ()
"a.names"() {"with space" = 1, "1digit", _under, dotted.name = unit, dollar$ = 2} : () -> ()
"a.symbols"() {a = @plain, b = @"needs quotes", c = @outer::@middle::@inner, d = @"plain"} : () -> ()
"a.nested"() {a = [], b = [1, 2.0, 3 : i32, 4.0 : f32, "s", [unit, true]], c = {}, d = {z = 1, y = {x}}, e = i32, f = (i1) -> i1} : () -> ()

// -----

"a.arrays"() {a = array<i32>, b = array<i8: -1, 255>, c = array<i1: true, false>, d = array<f32: 1.5, 0x7F800000>, e = array<i64: 1>} : () -> ()

// -----

"a.splats"() {a = dense<1> : tensor<2x3xi32>, b = dense<[2.0, 2.0]> : vector<2xf32>, c = dense<true> : vector<4xi1>, d = dense<3> : tensor<index>} : () -> ()
"a.lists"() {a = dense<[[1, 2], [3, -4]]> : tensor<2x2xi8>, b = dense<[true, false]> : tensor<2xi1>, c = dense<[255, 0]> : tensor<2xui8>} : () -> ()
"a.empty"() {a = dense<> : tensor<0xi32>, b = dense<[]> : tensor<0xf32>, c = dense<[[], []]> : tensor<2x0xi32>} : () -> ()
"a.hex"() {a = dense<"0x0100000002000000"> : tensor<2xi32>, b = dense<"0x0000803F"> : tensor<4xf32>, c = dense<[0x7FC00000, 1.0]> : tensor<2xf32>} : () -> ()

// -----

"a.foreign"() {a = #foreign.plain, b = #foreign.body<a = [1, 2], "x>">, c = #foreign<"quoted">, d = #foreign.typed<1> : i32} : () -> ()

// -----

#one = 1 : i32
#list = [#one, #one]
"a.aliases"() {a = #list} : () -> ()
