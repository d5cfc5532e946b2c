// RUN: terrace run %s -O0 -- 0
func.func @main(%zero: i32) -> i32 {
  // expected-error @+1 {{the program divides by zero}}
  %q = arith.divsi %zero, %zero : i32
  return %q : i32
}

// -----

func.func @main(%zero: index) -> index {
  %null = cfg.int_to_ptr %zero
  // expected-error @+1 {{the program accesses memory that it may not}}
  %x = cfg.load %null : index
  %y = arith.addi %x, %zero : index
  return %y : index
}

// -----

cfg.global constant @fixed size 8 align 8 = dense<7> : vector<1xi64>
func.func @main(%zero: i64) {
  %p = cfg.address_of @fixed
  // expected-error @+1 {{the program accesses memory that it may not}}
  cfg.store %zero, %p : i64
  return
}

// -----

// Code cannot be written to.
func.func @main(%zero: i64) {
  %p = cfg.address_of @main
  // expected-error @+1 {{the program accesses memory that it may not}}
  cfg.store %zero, %p : i64
  return
}

// -----

func.func @main(%false: i1) {
  // expected-error @+1 {{check failed: it is not so}}
  cfg.check %false, "it is not so"
  return
}

// -----

func.func @main(%zero: i32) {
  // expected-error @+1 {{the program overflows its stack}}
  call @main(%zero) : (i32) -> ()
  return
}

// -----

func.func private @abort()
func.func @main(%zero: i32) {
  // expected-error @+1 {{the program was aborted}}
  call @abort() : () -> ()
  return
}

// -----

func.func private @strlen(index) -> index
func.func @main(%zero: index) -> index {
  // expected-error @+1 {{the program accesses memory that it may not}}
  %n = call @strlen(%zero) : (index) -> index
  return %n : index
}

// -----

func.func private @nowhere()
func.func @main(%zero: i32) {
  // expected-error @+1 {{@nowhere is not defined here}}
  call @nowhere() : () -> ()
  return
}

// -----

// RUN: terrace run %s 2>&1; echo "status $?"
// CHECK: error: 'cfg.unreachable' op was reached
// CHECK: status 1
func.func @main() {
  cfg.unreachable
}
