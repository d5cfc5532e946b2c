// An attribute that changes the ABI is followed or refused.
// RUN: terrace opt %s --convert-to-cfg
// expected-error @+1 {{cannot be compiled with 'llvm.inreg'}}
func.func private @f(i32 {llvm.inreg})

// -----
// expected-error @+1 {{cannot be compiled with 'llvm.byval'}}
func.func private @f(memref<f32> {llvm.byval = f32})

// -----
// expected-error @+1 {{cannot be compiled with 'CConv = #llvm.cconv<fastcc>'}}
func.func private @f(i32) attributes {CConv = #llvm.cconv<fastcc>}

// -----
// expected-error @+1 {{cannot be compiled with 'llvm.section = ".fast"'}}
memref.global @g : memref<4xf32> = uninitialized {llvm.section = ".fast"}

// -----
// expected-error @+1 {{cannot be compiled with 'llvm.linkage = #llvm.linkage<extern_weak>'}}
func.func private @f() attributes {llvm.linkage = #llvm.linkage<extern_weak>}

// -----
// expected-error @+1 {{has no body, so its 'llvm.linkage' has to be external}}
func.func private @f() attributes {llvm.linkage = #llvm.linkage<internal>}

// -----
// expected-error @+1 {{cannot pass 'memref<?xf32>' as a bare pointer}}
func.func private @f(memref<?xf32>) attributes {llvm.bareptr}

// -----
func.func private @f(memref<4xf32>) attributes {llvm.bareptr}
func.func @g() -> ((memref<4xf32>) -> ()) {
  // expected-error @+1 {{takes @f as a value}}
  %f = func.constant @f : (memref<4xf32>) -> ()
  return %f : (memref<4xf32>) -> ()
}

// -----
// expected-error @+1 {{is variadic, so it has no C interface}}
func.func private @f(i32) attributes {func.varargs = true, llvm.emit_c_interface}

// -----
// RUN: terrace compile %s --emit c
// expected-error @+1 {{cannot be written in C with 'llvm.bareptr'}}
func.func @f(%m: memref<4xf32>) attributes {llvm.bareptr} {
  return
}
