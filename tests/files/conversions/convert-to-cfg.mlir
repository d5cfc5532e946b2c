// RUN: terrace opt %s --convert-to-cfg
// RUN: terrace opt %s --convert-to-cfg=bare-pointers

// Memrefs go through results, selects, block arguments, switches and calls by address.
// CHECK-NOT: {{memref| cf\.|func\.call}}
// RESULT: 9
func.func @make(%n: index, %value: i64) -> (memref<?x2xi64>, index) {
  %c1 = arith.constant 1 : index
  %m = memref.alloc(%n) {alignment = 128} : memref<?x2xi64>
  %last = arith.subi %n, %c1 : index
  memref.store %value, %m[%last, %c1] : memref<?x2xi64>
  %address = memref.extract_aligned_pointer_as_index %m : memref<?x2xi64> -> index
  return %m, %address : memref<?x2xi64>, index
}
func.func @last(%m: memref<?x2xi64>) -> i64 {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %n = memref.dim %m, %c0 : memref<?x2xi64>
  %last = arith.subi %n, %c1 : index
  %value = memref.load %m[%last, %c1] : memref<?x2xi64>
  return %value : i64
}
func.func @choose(%f: (memref<?x2xi64>) -> i64, %a: memref<?x2xi64>, %b: memref<?x2xi64>, %k: i32, %c: i1) -> i64 {
  %m = arith.select %c, %a, %b : memref<?x2xi64>
  cf.switch %k : i32, [default: ^end(%a : memref<?x2xi64>), -4: ^test]
^test:
  cf.cond_br %c weights([1, 3]), ^end(%a : memref<?x2xi64>), ^end(%m : memref<?x2xi64>)
^end(%chosen: memref<?x2xi64>):
  %r = func.call_indirect %f(%chosen) : (memref<?x2xi64>) -> i64
  return %r : i64
}
func.func @main() -> i64 {
  %c0 = arith.constant 0 : index
  %c3 = arith.constant 3 : index
  %c128 = arith.constant 128 : index
  %five = arith.constant 5 : i64
  %nine = arith.constant 9 : i64
  %k = arith.constant -4 : i32
  %no = arith.constant false
  %a:2 = call @make(%c3, %five) : (index, i64) -> (memref<?x2xi64>, index)
  %b:2 = call @make(%c128, %nine) : (index, i64) -> (memref<?x2xi64>, index)
  %slack = arith.remui %a#1, %c128 : index
  %aligned = arith.cmpi eq, %slack, %c0 : index
  cf.assert %aligned, "is aligned"
  %f = func.constant @last : (memref<?x2xi64>) -> i64
  %r = call @choose(%f, %a#0, %b#0, %k, %no) : ((memref<?x2xi64>) -> i64, memref<?x2xi64>, memref<?x2xi64>, i32, i1) -> i64
  memref.dealloc %a#0 : memref<?x2xi64>
  memref.dealloc %b#0 : memref<?x2xi64>
  return %r : i64
}

// -----

// Each kind of view, hashed through a type that knows nothing of it.
// CHECK-NOT: memref
// RESULT: 1517450123598715717
!any = memref<?x?xi16, strided<[?, ?], offset: ?>>
memref.global "private" constant @data : memref<4x6xi16> = dense<[[1, 2, 3, 4, 5, 6], [7, 8, 9, 10, 11, 12], [13, 14, 15, 16, 17, 18], [19, 20, 21, 22, 23, 24]]>
func.func @hash(%start: i64, %m: !any) -> i64 {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %prime = arith.constant 1099511628211 : i64
  %base, %offset, %sizes:2, %strides:2 = memref.extract_strided_metadata %m : !any -> memref<i16>, index, index, index, index, index
  %hash = scf.for %i = %c0 to %sizes#0 step %c1 iter_args(%row = %start) -> i64 {
    %done = scf.for %j = %c0 to %sizes#1 step %c1 iter_args(%h = %row) -> i64 {
      %x = memref.load %m[%i, %j] : !any
      %wide = arith.extui %x : i16 to i64
      %scaled = arith.muli %h, %prime : i64
      %next = arith.addi %scaled, %wide : i64
      scf.yield %next : i64
    }
    scf.yield %done : i64
  }
  return %hash : i64
}
func.func @main() -> i64 {
  %c1 = arith.constant 1 : index
  %c2 = arith.constant 2 : index
  %c4 = arith.constant 4 : index
  %h0 = arith.constant 1 : i64
  %data = memref.get_global @data : memref<4x6xi16>
  %own = memref.alloc() : memref<4x6xi16>
  memref.copy %data, %own : memref<4x6xi16> to memref<4x6xi16>

  %box = memref.subview %own[%c1, 1] [%c2, 3] [2, %c2] : memref<4x6xi16> to memref<?x3xi16, strided<[12, ?], offset: ?>>
  %0 = memref.cast %box : memref<?x3xi16, strided<[12, ?], offset: ?>> to !any
  %h1 = call @hash(%h0, %0) : (i64, !any) -> i64

  %1 = memref.transpose %0 (i, j) -> (j, i) : !any to !any
  %h2 = call @hash(%h1, %1) : (i64, !any) -> i64

  %cube = memref.expand_shape %own [[0], [1, 2]] output_shape [4, 3, 2] : memref<4x6xi16> into memref<4x3x2xi16>
  %tall = memref.collapse_shape %cube [[0, 1], [2]] : memref<4x3x2xi16> into memref<12x2xi16>
  %slice = memref.subview %cube[0, 2, 0] [4, 1, 2] [1, 1, 1] : memref<4x3x2xi16> to memref<4x2xi16, strided<[6, 1], offset: 4>>
  %2 = memref.cast %slice : memref<4x2xi16, strided<[6, 1], offset: 4>> to !any
  %h3 = call @hash(%h2, %2) : (i64, !any) -> i64

  %3 = memref.reinterpret_cast %data to offset: [%c4], sizes: [%c2, %c4], strides: [%c1, %c2] : memref<4x6xi16> to !any
  %h4 = call @hash(%h3, %3) : (i64, !any) -> i64

  %bytes = memref.alloca() : memref<32xi8>
  %view = memref.view %bytes[%c4][%c4] : memref<32xi8> to memref<?x2xi16>
  memref.copy %slice, %view : memref<4x2xi16, strided<[6, 1], offset: 4>> to memref<?x2xi16>
  %4 = memref.cast %view : memref<?x2xi16> to !any
  %h5 = call @hash(%h4, %4) : (i64, !any) -> i64

  %promised = memref.assume_alignment %tall, 2 : memref<12x2xi16>
  %5 = memref.cast %promised : memref<12x2xi16> to !any
  %h6 = call @hash(%h5, %5) : (i64, !any) -> i64
  memref.dealloc %own : memref<4x6xi16>
  return %h6 : i64
}

// -----

// An unranked memref outlives the frame in which it lost its rank.
// CHECK-NOT: memref
// RESULT: 56
func.func @make(%n: index) -> memref<*xindex> attributes {no_inline} {
  %c1 = arith.constant 1 : index
  %m = memref.alloc(%n) : memref<3x?xindex>
  %columns = memref.dim %m, %c1 : memref<3x?xindex>
  memref.store %columns, %m[%c1, %c1] : memref<3x?xindex>
  %any = memref.cast %m : memref<3x?xindex> to memref<*xindex>
  return %any : memref<*xindex>
}
func.func @main() -> i64 {
  %c1 = arith.constant 1 : index
  %c7 = arith.constant 7 : index
  %any = call @make(%c7) : (index) -> memref<*xindex>
  %rank = memref.rank %any : memref<*xindex>
  %last = arith.subi %rank, %c1 : index
  %columns = memref.dim %any, %last : memref<*xindex>
  %m = memref.cast %any : memref<*xindex> to memref<?x?xindex>
  %again = memref.dim %m, %last : memref<?x?xindex>
  %element = memref.load %m[%c1, %c1] : memref<?x?xindex>
  memref.dealloc %any : memref<*xindex>
  %0 = arith.muli %columns, %element : index
  %1 = arith.addi %0, %again : index
  %r = arith.index_cast %1 : index to i64
  return %r : i64
}

// -----

// A stack buffer in a loop moves to the frame, unless the next iteration still needs the last one.
// CHECK: cfg.alloca
// CHECK: cfg.alloca
// CHECK: cfg.br
// CHECK: cfg.alloca
// RESULT: 11
func.func @main() -> i64 {
  %one = arith.constant 1 : i64
  %five = arith.constant 5 : i64
  %first = memref.alloca() : memref<i64>
  memref.store %one, %first[] : memref<i64>
  cf.br ^loop(%one, %first : i64, memref<i64>)
^loop(%i: i64, %previous: memref<i64>):
  %scratch = memref.alloca() : memref<i64>
  %current = memref.alloca() : memref<i64>
  memref.store %five, %current[] : memref<i64>
  %old = memref.load %previous[] : memref<i64>
  memref.store %old, %scratch[] : memref<i64>
  %same = memref.load %scratch[] : memref<i64>
  %new = arith.addi %same, %i : i64
  memref.store %new, %current[] : memref<i64>
  %next = arith.addi %i, %one : i64
  %more = arith.cmpi slt, %next, %five : i64
  cf.cond_br %more, ^loop(%next, %current : i64, memref<i64>), ^end
^end:
  return %new : i64
}

// -----

// The program's own declaration of a C function may have other types. An allocation may have a layout.
// CHECK: cfg.address_of @malloc
// RESULT: 3
func.func private @malloc(i64) -> i64
func.func @main() -> index {
  %c3 = arith.constant 3 : index
  %m = memref.alloc() : memref<4xindex, strided<[3], offset: 2>>
  memref.store %c3, %m[%c3] : memref<4xindex, strided<[3], offset: 2>>
  %r = memref.load %m[%c3] : memref<4xindex, strided<[3], offset: 2>>
  memref.dealloc %m : memref<4xindex, strided<[3], offset: 2>>
  return %r : index
}
