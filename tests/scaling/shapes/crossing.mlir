// Values of each kind of register that are all alive through very many blocks.
// FULL SIZE: 10000
func.func @crossing(%buffer: memref<?xi32>, %first: i32, %at: index) -> i32 {
// REPEAT
  %c$i = arith.constant $i : index
  %l$i = memref.load %buffer[%c$i] : memref<?xi32>
  %f$i = arith.sitofp %l$i : i32 to f64
  %t$i = arith.cmpi slt, %l$i, %first : i32
// END
  cf.br ^b0(%first : i32)
// REPEAT
^b$i(%v$i: i32):
  cf.cond_br %t$i, ^store$i, ^b$j(%l$i : i32)
^store$i:
  %n$i = arith.fptosi %f$i : f64 to i32
  %s$i = arith.addi %v$i, %n$i : i32
  memref.store %s$i, %buffer[%at] : memref<?xi32>
  cf.br ^b$j(%s$i : i32)
// END
^b$n(%last: i32):
  %stored = memref.load %buffer[%at] : memref<?xi32>
  %r = arith.addi %last, %stored : i32
  return %r : i32
}
