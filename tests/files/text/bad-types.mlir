// RUN: terrace opt %s --allow-unregistered-dialect
// RUN: not mlir-opt-22 %s --allow-unregistered-dialect

// expected-error @+1 {{the width is above the limit of 16777215 bits}}
func.func private @f(i16777216)

// -----

// expected-error @+1 {{expected a type, found 'int'}}
func.func private @f(int)

// -----

// expected-error @+1 {{a vector's sizes have to be positive}}
func.func private @f(vector<0xf32>)

// -----

// expected-error @+1 {{expected a type, found '?xf32'}}
func.func private @f(vector<?xf32>)

// -----

// expected-error @+1 {{a vector cannot hold 'memref<f32>'}}
func.func private @f(vector<4xmemref<f32>>)

// -----

// expected-error @+1 {{expected 'x', found 'f32'}}
func.func private @f(vector<4f32>)

// -----

// expected-error @+1 {{a tensor cannot hold 'none'}}
func.func private @f(tensor<4xnone>)

// -----

// expected-error @+1 {{expected a type, found '-1xf32'}}
func.func private @f(tensor<-1xf32>)

// -----

// expected-error @+1 {{expected a size that fits 63 bits, found '99999999999999999999xf32'}}
func.func private @f(tensor<99999999999999999999xf32>)

// -----

// expected-error @+1 {{a memref cannot hold 'tuple<>'}}
func.func private @f(memref<4xtuple<>>)

// -----

// expected-error @+1 {{a memref takes one layout, of its own rank}}
func.func private @f(memref<4xf32, strided<[1, 1]>>)

// -----

// expected-error @+1 {{a memref takes one layout, of its own rank}}
func.func private @f(memref<*xf32, affine_map<(i) -> (i)>>)

// -----

// expected-error @+1 {{expected '>', found ','}}
func.func private @f(memref<4xf32, 1, 2>)

// -----

// expected-error @+1 {{a complex cannot hold 'index'}}
func.func private @f(complex<index>)

// -----

// expected-error @+1 {{expected '->', found ')'}}
func.func private @f((i32))

// -----

// expected-error @+1 {{the alias '!undefined' is not defined}}
func.func private @f(!undefined)

// -----

// expected-error @+1 {{this '>' closes nothing}}
func.func private @f(!foreign.open<(>)
