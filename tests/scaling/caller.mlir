// Calls the shapes whose size sends a pass or a back end down a path of its own, and gives what each returns.
func.func @main() -> (i32, i32, i32, i32, i32, i32, i32) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %size = arith.constant 2000 : index
  %three = arith.constant 3 : i32
  %limit = arith.constant 50 : i32
  %million = arith.constant 1000000 : i32
  %buffer = memref.alloca(%size) : memref<?xi32>
  %out = memref.alloca() : memref<i32>
  scf.for %k = %c0 to %size step %c1 {
    %n = arith.index_cast %k : index to i32
    %m = arith.muli %n, %three : i32
    %v = arith.subi %million, %m : i32
    %early = arith.cmpi slt, %n, %limit : i32
    %code = arith.select %early, %m, %v : i32
    memref.store %code, %buffer[%k] : memref<?xi32>
  }
  %cases = scf.for %k = %c0 to %size step %c1 iter_args(%sum = %three) -> i32 {
    %n = arith.index_cast %k : index to i32
    %flag = arith.subi %limit, %n : i32
    %r = func.call @switch(%flag, %sum) : (i32, i32) -> i32
    %e = func.call @entries(%flag, %n) : (i32, i32) -> i32
    %both = arith.addi %r, %e : i32
    %next = arith.addi %both, %sum : i32
    scf.yield %next : i32
  }
  %a = call @dispatch(%buffer, %cases) : (memref<?xi32>, i32) -> i32
  %b = call @crossing(%buffer, %a, %c1) : (memref<?xi32>, i32, index) -> i32
  %c = call @diamonds(%b, %cases) : (i32, i32) -> i32
  %d = call @exits(%limit, %c, %out) : (i32, i32, memref<i32>) -> i32
  %e = call @flags(%cases, %three, %out) : (i32, i32, memref<i32>) -> i32
  %f = call @cells(%three, %million) : (i32, i32) -> i32
  return %cases, %a, %b, %c, %d, %e, %f : i32, i32, i32, i32, i32, i32, i32
}
