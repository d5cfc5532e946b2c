// RUN: terrace opt %s --allow-unregistered-dialect
// RUN: not mlir-opt-22 %s --allow-unregistered-dialect

// expected-error @+1 {{this integer is out of range for 'i8'}}
"a.op"() {a = 256 : i8} : () -> ()

// -----

// expected-error @+1 {{this integer is out of range for 'i8'}}
"a.op"() {a = -129 : i8} : () -> ()

// -----

// expected-error @+1 {{this integer is out of range for 'si8'}}
"a.op"() {a = 128 : si8} : () -> ()

// -----

// expected-error @+1 {{this integer is out of range for 'ui8'}}
"a.op"() {a = -1 : ui8} : () -> ()

// -----

// expected-error @+1 {{this number cannot have type 'i32'}}
"a.op"() {a = 1.5 : i32} : () -> ()

// -----

// expected-error @+1 {{an 'f32' needs a decimal point, as in 1.0}}
"a.op"() {a = 1 : f32} : () -> ()

// -----

// expected-error @+1 {{these are not the bits of an 'f32'}}
"a.op"() {a = 0x1FFFFFFFF : f32} : () -> ()

// -----

// expected-error @+1 {{these are not the bits of an 'f32'}}
"a.op"() {a = -0x1 : f32} : () -> ()

// -----

// expected-error @+1 {{this number cannot have type 'tuple<>'}}
"a.op"() {a = 1 : tuple<>} : () -> ()

// -----

// expected-error @+1 {{the attribute 'a' is given twice}}
"a.op"() {a = 1, a = 2} : () -> ()

// -----

// expected-error @+1 {{this string has an unknown escape}}
"a.op"() {a = "\q"} : () -> ()

// -----

// expected-error @+1 {{this string is not closed}}
"a.op"() {a = "open} : () -> ()

// -----

// expected-error @+1 {{expected ',' or ']', found '}'}}
"a.op"() {a = [1, 2} : () -> ()

// -----

// expected-error @+1 {{this integer is out of range for 'i8'}}
"a.op"() {a = array<i8: 300>} : () -> ()

// -----

// expected-error @+1 {{this list has 2 elements, but the type says 3}}
"a.op"() {a = dense<[1, 2]> : tensor<3xi32>} : () -> ()

// -----

// expected-error @+1 {{expected '[', found '2'}}
"a.op"() {a = dense<[[1], 2]> : tensor<2x1xi32>} : () -> ()

// -----

// expected-error @+1 {{a dense constant needs a static shape, not 'tensor<?xi32>'}}
"a.op"() {a = dense<1> : tensor<?xi32>} : () -> ()

// -----

// expected-error @+1 {{a dense constant needs a static shape, not 'i32'}}
"a.op"() {a = dense<1> : i32} : () -> ()

// -----

// expected-error @+1 {{this number cannot have type 'i32'}}
"a.op"() {a = dense<1.0> : tensor<2xi32>} : () -> ()

// -----

// expected-error @+1 {{expected "0x" and pairs of hexadecimal digits}}
"a.op"() {a = dense<"0x010"> : tensor<2xi8>} : () -> ()

// -----

// expected-error @+1 {{3 bytes are not 2 of 'i8'}}
"a.op"() {a = dense<"0x010203"> : tensor<2xi8>} : () -> ()

// -----

// expected-error @+1 {{the alias '#undefined' is not defined}}
"a.op"() {a = #undefined} : () -> ()

// -----

// expected-error @+1 {{expected one of none, fast, reassoc, nnan, ninf, nsz, arcp, contract, afn, found 'quick'}}
"a.op"() {a = #arith.fastmath<quick>} : () -> ()

// -----

// expected-error @+1 {{'i' is declared twice}}
"a.op"() {a = affine_map<(i, i) -> (i)>} : () -> ()

// -----

// expected-error @+1 {{expected a declared dimension or symbol, found 'j'}}
"a.op"() {a = affine_map<(i) -> (j)>} : () -> ()

// -----

// expected-error @+1 {{this is not affine: '*' needs a constant or symbolic operand}}
"a.op"() {a = affine_map<(i, j) -> (i * j)>} : () -> ()

// -----

// expected-error @+1 {{this is not affine: 'mod' needs a constant or symbolic operand}}
"a.op"() {a = affine_map<(i, j) -> (i mod j)>} : () -> ()

// -----

// expected-error @+1 {{expected '>=', '<=' or '==', found '>'}}
"a.op"() {a = affine_set<(i) : (i > 0)>} : () -> ()

// -----

// expected-error @+1 {{expected a symbol name such as '@f', found '@1'}}
"a.op"() {a = @1} : () -> ()

// -----

// expected-error @+1 {{expected a location, found '1'}}
"a.op"() {a = loc(1)} : () -> ()

// -----

#a = 1
// expected-error @+1 {{the alias '#a' is defined twice}}
#a = 2

// -----

// expected-error @+1 {{the alias '!a.b' cannot have a '.' in its name}}
!a.b = i32
