// A binary search that knows nothing of its elements, and a caller that uses it on integers.

// The position of an element whose key compares equal to %key, or -1.
func.func private @search(%list: memref<?xi64>, %key: !objects.ref, %key_of: !objects.closure,
                          %compare: !objects.closure) -> index {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %missing = arith.constant -1 : index
  %zero = arith.constant 0 : i64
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
  %number = memref.load %list[%middle] : memref<?xi64>
  %element = objects.box %number : i64
  %its_key = objects.apply %key_of(%element) : (!objects.ref) -> !objects.ref
  %order = objects.apply %compare(%its_key, %key) : (!objects.ref, !objects.ref) -> !objects.ref
  %boxed_zero = objects.box %zero : i64
  %found = objects.same %order, %boxed_zero
  cf.cond_br %found, ^done(%middle : index), ^differs
^differs:
  %sign = objects.unbox %order : i64
  %below = arith.cmpi slt, %sign, %zero : i64
  cf.cond_br %below, ^right, ^loop(%low, %middle : index, index)
^right:
  %next = arith.addi %middle, %c1 : index
  cf.br ^loop(%next, %high : index, index)
^done(%position: index):
  return %position : index
}

func.func private @identity(%context: !objects.ref, %value: !objects.ref) -> !objects.ref {
  return %value : !objects.ref
}

func.func private @default_compare(%context: !objects.ref, %a: !objects.ref, %b: !objects.ref) -> !objects.ref {
  %number = objects.redefine %a as 0 to 1
  %order = objects.dispatch [@integer.compare_to, @float.compare_to](%number, %b)
      : (!objects.ref, !objects.ref) -> i64
  %boxed = objects.box %order : i64
  return %boxed : !objects.ref
}

func.func private @integer.compare_to(%this: !objects.ref, %other: !objects.ref) -> i64 {
  %less = arith.constant -1 : i64
  %equal = arith.constant 0 : i64
  %greater = arith.constant 1 : i64
  %float_class = arith.constant 1 : i64
  %a = objects.unbox %this : i64
  %class = objects.class_id %other
  %is_float = arith.cmpi eq, %class, %float_class : i64
  cf.cond_br %is_float, ^mixed, ^integers
^mixed:
  %widened = arith.sitofp %a : i64 to f64
  %boxed = objects.box %widened : f64
  %order = func.call @float.compare_to(%boxed, %other) : (!objects.ref, !objects.ref) -> i64
  return %order : i64
^integers:
  %b = objects.unbox %other : i64
  %below = arith.cmpi slt, %a, %b : i64
  cf.cond_br %below, ^return(%less : i64), ^not_below
^not_below:
  %above = arith.cmpi sgt, %a, %b : i64
  cf.cond_br %above, ^return(%greater : i64), ^return(%equal : i64)
^return(%result: i64):
  return %result : i64
}

func.func private @float.compare_to(%this: !objects.ref, %other: !objects.ref) -> i64 {
  %float_class = arith.constant 1 : i64
  %a = objects.unbox %this : f64
  %class = objects.class_id %other
  %is_float = arith.cmpi eq, %class, %float_class : i64
  %b = scf.if %is_float -> f64 {
    %float = objects.unbox %other : f64
    scf.yield %float : f64
  } else {
    %integer = objects.unbox %other : i64
    %widened = arith.sitofp %integer : i64 to f64
    scf.yield %widened : f64
  }
  %above = arith.cmpf ogt, %a, %b : f64
  %below = arith.cmpf olt, %a, %b : f64
  %plus = arith.extui %above : i1 to i64
  %minus = arith.extui %below : i1 to i64
  %order = arith.subi %plus, %minus : i64
  return %order : i64
}

func.func @generic_search(%list: memref<?xi64>, %wanted: i64) -> index {
  %nothing = objects.constant 2 []
  %key_of = objects.closure @identity(%nothing)
  objects.check_instantiation %key_of with 0
  %compare = objects.closure @default_compare(%nothing)
  %key = objects.box %wanted : i64
  %position = func.call @search(%list, %key, %key_of, %compare)
      : (memref<?xi64>, !objects.ref, !objects.closure, !objects.closure) -> index
  return %position : index
}
