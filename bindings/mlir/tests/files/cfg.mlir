// Each op of `cfg` means in LLVM what it means in the interpreter.
// RUN: terrace run %s --engine llvm -p '' -- 2
// RUN: terrace run %s --engine interp -p '' -- 2
// CHECK: {{^}}60{{$}}
// CHECK-NEXT: {{^}}1{{$}}
// CHECK-NEXT: {{^}}4{{$}}
// CHECK-NEXT: {{^}}-1{{$}}
cfg.global "private" constant @table size 12 align 4 = dense<[10, 20, 30]> : tensor<3xi32>
cfg.global @zeros size 64 align 16

func.func private @twice(%x: i32) -> i32 {
  %y = arith.addi %x, %x : i32
  return %y : i32
}

func.func @main(%which: index) -> (i32, i8, i16, i3) {
  %size = arith.constant 32 : index
  %stack = cfg.alloca %size align 8
  %table = cfg.address_of @table
  %zeros = cfg.address_of @zeros
  %function = cfg.address_of @twice
  cfg.store %function, %stack + 8 : !cfg.ptr
  %undefined = cfg.undef : i32
  cfg.switch %which : index, [default: ^never, 1: ^never, 2: ^third(%undefined : i32)]
^third(%unused: i32):
  %address = cfg.ptr_to_int %table
  %again = cfg.int_to_ptr %address
  %four = arith.constant 4 : index
  %second = cfg.ptr_add %again, %four
  cfg.cmpi_br ult, %table, %second : !cfg.ptr, ^ordered, ^never
^ordered:
  %zero = cfg.load %zeros + 60 : f32
  cfg.cmpf_br oeq, %zero, %zero : f32, ^calls, ^never
^calls:
  %thirty = cfg.load %second + 4 : i32
  %callee = cfg.load %stack + 8 : !cfg.ptr
  %sixty = cfg.call_indirect %callee(%thirty) : (i32) -> i32
  %more = cfg.call @twice(%sixty) : (i32) -> i32
  %grew = arith.cmpi sgt, %more, %sixty : i32
  cfg.check %grew, "it did not grow"
  cfg.cond_br %grew, ^layouts, ^never
^layouts:
  // A lane takes a byte at least, and rows follow each other without a gap.
  %mask = arith.constant dense<[false, false, true]> : vector<3xi1>
  cfg.store %mask, %zeros : vector<3xi1>
  %lane = cfg.load %zeros + 2 : i8
  %rows = arith.constant dense<[[1, 2, 3], [4, 5, 6]]> : vector<2x3xi16>
  cfg.store %rows, %zeros + 2 : vector<2x3xi16>
  %fourth = cfg.load %zeros + 8 : i16
  %narrow = arith.constant -1 : i3
  cfg.store %narrow, %stack : i3
  cfg.br ^end
^end:
  %back = cfg.load %stack : i3
  return %sixty, %lane, %fourth, %back : i32, i8, i16, i3
^never:
  cfg.unreachable
}

// -----

// RUN: terrace run %s --engine llvm -p ''
// RUN: terrace run %s --engine interp -p ''
// CHECK: [1, 0, 7, 4]
cfg.global @numbers size 16 align 4 = dense<[1, 2, 3, 4]> : tensor<4xi32>

func.func @main() -> vector<4xi32> {
  %numbers = cfg.address_of @numbers
  %sevens = arith.constant dense<7> : vector<4xi32>
  %middle = arith.constant dense<[false, true, true, false]> : vector<4xi1>
  cfg.masked_store %sevens, %numbers, %middle : vector<4xi1>, vector<4xi32>
  %most = arith.constant dense<[true, false, true, true]> : vector<4xi1>
  %loaded = cfg.masked_load %numbers, %most : vector<4xi1>, vector<4xi32>
  return %loaded : vector<4xi32>
}

// -----

// RUN: terrace run %s --engine llvm -p ''
// RUN: terrace run %s --engine interp -p ''
// CHECK: [7, 0, 2, 1]
cfg.global @numbers size 16 align 4 = dense<[1, 2, 3, 4]> : tensor<4xi32>

func.func @main() -> vector<4xi32> {
  %numbers = cfg.address_of @numbers
  %reversed = arith.constant dense<[3, 2, 1, 0]> : vector<4xindex>
  %sevens = arith.constant dense<7> : vector<4xi32>
  %first = arith.constant dense<[true, false, false, false]> : vector<4xi1>
  cfg.scatter %sevens, %numbers[%reversed], %first : vector<4xindex>, vector<4xi1>, vector<4xi32>
  %most = arith.constant dense<[true, false, true, true]> : vector<4xi1>
  %loaded = cfg.gather %numbers[%reversed], %most : vector<4xindex>, vector<4xi1>, vector<4xi32>
  return %loaded : vector<4xi32>
}
