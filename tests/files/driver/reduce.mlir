// RUN: terrace reduce %s --test 'terrace run {} --engine interp -O0 2>&1 | grep -q "divides by zero"' 2>/dev/null
// RUN: not terrace reduce %s --test 'grep -q absent' 2>&1
// OUT: module {
// OUT:   func.func @main() {
// OUT:     %c10_i32 = arith.constant 10 : i32
// OUT:     %c0_i32 = arith.constant 0 : i32
// OUT:     %0 = arith.divsi %c10_i32, %c0_i32 : i32
// OUT:     return
// OUT:   }
// OUT: }
// OUT: error: the test fails on the input as it is; it has to exit with 0 while the fault shows
func.func @main() -> i32 {
  %one = arith.constant 1 : i32
  %ten = arith.constant 10 : i32
  %last = scf.while (%n = %ten) : (i32) -> i32 {
    %share = arith.divsi %ten, %n : i32
    %more = arith.cmpi sgt, %share, %one : i32
    %always = arith.cmpi eq, %more, %more : i1
    scf.condition(%always) %n : i32
  } do {
  ^body(%n: i32):
    %next = arith.subi %n, %one : i32
    scf.yield %next : i32
  }
  return %last : i32
}
