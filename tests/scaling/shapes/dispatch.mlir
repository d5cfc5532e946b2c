// A loop round a switch, as in an interpreter, with its state in memory.
// FULL SIZE: 20000
func.func @dispatch(%code: memref<?xi32>, %y: i32) -> i32 {
  %zero = arith.constant 0 : index
  %one = arith.constant 1 : index
  %state = memref.alloca() : memref<i32>
  memref.store %y, %state[] : memref<i32>
  cf.br ^head(%zero : index)
^head(%at: index):
  %x = memref.load %code[%at] : memref<?xi32>
  %s = memref.load %state[] : memref<i32>
  %next = arith.addi %at, %one : index
  cf.switch %x : i32, [
    default: ^exit
// REPEAT
    , $i: ^case$i
// END
  ]
// REPEAT
^case$i:
  %c$i = arith.constant $j : i32
  %v$i = arith.xori %s, %c$i : i32
  memref.store %v$i, %state[] : memref<i32>
  cf.br ^head(%next : index)
// END
^exit:
  return %s : i32
}
