func.func @specialised_search(%list: memref<?xi64>, %key: i64) -> index {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %missing = arith.constant -1 : index
  %length = memref.dim %list, %c0 : memref<?xi64>
  cf.br ^loop(%c0, %length : index, index)
^loop(%low: index, %high: index):
  %more = arith.cmpi slt, %low, %high : index
  cf.cond_br %more, ^probe, ^done(%missing : index)
^probe:
  %span = arith.subi %high, %low : index
  %half = arith.shrsi %span, %c1 : index
  %middle = arith.addi %low, %half : index
  %inside = arith.cmpi ult, %middle, %length : index
  cf.assert %inside, "index out of range"
  %element = memref.load %list[%middle] : memref<?xi64>
  %below = arith.cmpi slt, %element, %key : i64
  cf.cond_br %below, ^right, ^not_below
^not_below:
  %above = arith.cmpi sgt, %element, %key : i64
  cf.cond_br %above, ^loop(%low, %middle : index, index), ^done(%middle : index)
^right:
  %next = arith.addi %middle, %c1 : index
  cf.br ^loop(%next, %high : index, index)
^done(%position: index):
  return %position : index
}
