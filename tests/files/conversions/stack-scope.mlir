// Each round gives back its 400 KB, which would otherwise fill the stack.
// RUN: terrace run %s -O0 -- 1000 100000
// RUN: terrace run %s -O2 -- 1000 100000
// RUN: terrace compile %s -O0 -o f.c && echo 'int printf(const char *, ...), f(long, long); int main() { printf("%d", f(1000, 100000)); }' >m.c \
// RUN:   && sed -i 's/ main(/ f(/' f.c && cc f.c m.c && ./a.out
// CHECK: 1000
func.func @main(%rounds: index, %length: index) -> i32 {
  %first = arith.constant 0 : index
  %step = arith.constant 1 : index
  %zero = arith.constant 0 : i32
  %one = arith.constant 1 : i32
  %total = scf.for %round = %first to %rounds step %step iter_args(%sum = %zero) -> i32 {
    %found = memref.alloca_scope -> i32 {
      %has_room = arith.cmpi sgt, %length, %round : index
      %read = scf.if %has_room -> i32 {
        %buffer = memref.alloca(%length) : memref<?xi32>
        memref.store %one, %buffer[%first] : memref<?xi32>
        memref.store %one, %buffer[%round] : memref<?xi32>
        %0 = memref.load %buffer[%first] : memref<?xi32>
        scf.yield %0 : i32
      } else {
        scf.yield %zero : i32
      }
      memref.alloca_scope.return %read : i32
    }
    %next = arith.addi %sum, %found : i32
    scf.yield %next : i32
  }
  return %total : i32
}
