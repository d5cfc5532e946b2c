// Variables in memory that one loop changes, half of them in vain, so that its header gets very many arguments.
// FULL SIZE: 10000
func.func @cells(%v0: i32, %n: i32) -> i32 {
  %one = arith.constant 1 : i32
// REPEAT
  %cell$i = memref.alloca() : memref<i32>
  %idle$i = memref.alloca() : memref<i32>
  memref.store %v0, %cell$i[] : memref<i32>
// END
  cf.br ^head(%v0 : i32)
^head(%s0: i32):
  %more = arith.cmpi slt, %s0, %n : i32
  cf.cond_br %more, ^body, ^exit
^body:
// REPEAT
  %l$i = memref.load %cell$i[] : memref<i32>
  %s$j = arith.addi %s$i, %l$i : i32
  memref.store %s$j, %cell$i[] : memref<i32>
  memref.store %l$i, %idle$i[] : memref<i32>
// END
  %next = arith.addi %s$n, %one : i32
  cf.br ^head(%next : i32)
^exit:
  return %s0 : i32
}
