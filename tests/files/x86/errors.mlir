// RUN: terrace compile %s -O0 -o %t.o
func.func @half(%p: !cfg.ptr) {
  // expected-error @+1 {{'cfg.load' op cannot be compiled for x86-64, which has no 'f16'}}
  %x = cfg.load %p : f16
  cfg.store %x, %p + 2 : f16
  return
}

// -----

func.func @wide(%x: i64) -> i64 {
  // expected-error @+1 {{'arith.extsi' op cannot be compiled: machine code has no 'i128'}}
  %y = arith.extsi %x : i64 to i128
  %z = arith.trunci %y : i128 to i64
  return %z : i64
}

// -----

// expected-error @+1 {{a vector can have at most 4096 lanes}}
func.func @long(%x: vector<1000000xf32>) {
  return
}

// -----

func.func @exp(%x: f64) -> f64 {
  // expected-error @+1 {{this needs the C library's 'exp'}}
  %y = math.exp %x : f64
  return %y : f64
}

// -----

// RUN: terrace opt %s --x86-select
func.func @not_legal(%x: vector<8xf32>) {
  // expected-error @+1 {{run 'x86-legalize' first}}
  %y = arith.addf %x, %x : vector<8xf32>
  %z = arith.addf %y, %y : vector<8xf32>
  return
}

// -----

// RUN: terrace opt %s --x86-allocate
func.func @not_selected() {
  // expected-error @+1 {{is not an x86 instruction}}
  return
}

// -----

// RUN: terrace opt %s
func.func @untied() {
  // expected-error @+1 {{must start with a destination and a source register of one class}}
  x86.add rax, 1
  x86.ret()
}

// -----

// RUN: terrace compile %s -o %t.s
// expected-error @+1 {{assembly cannot name a symbol with '"'}}
func.func @"a\"b"() {
  return
}
