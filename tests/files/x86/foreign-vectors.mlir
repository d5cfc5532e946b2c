// Vectors that LLVM passes in another way cannot cross to other code.
// RUN: ! terrace compile %s -o out.o 2> errors && grep -o 'cannot exchange .[^ ]*' errors
// OUT: cannot exchange 'vector<3xf32>'
func.func private @outside(vector<3xf32>)
func.func @f(%v: vector<3xf32>) {
  call @outside(%v) : (vector<3xf32>) -> ()
  return
}

// -----

// OUT: cannot exchange 'vector<8xi1>'
func.func @mask(%v: vector<8xi1>) attributes {llvm.emit_c_interface} {
  return
}

// -----

// OUT: cannot exchange 'vector<8xf32>'
func.func @long(%v: vector<8xf32>) -> vector<8xf32> attributes {llvm.emit_c_interface} {
  return %v : vector<8xf32>
}

// -----

// RUN: terrace compile %s -o out.o && echo compiled
// OUT: compiled
func.func @agreed(%v: vector<2xf32>, %w: vector<16xf32>) -> vector<2xf32> attributes {llvm.emit_c_interface} {
  return %v : vector<2xf32>
}
