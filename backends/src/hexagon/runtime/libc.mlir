// The part of the C library that a program without one gets.
//
// The allocator hands out blocks whose sizes are powers of two, and keeps a list of the free ones of each size. The two
// words before a pointer that it gives are the address of that list and of the block.

cfg.global "private" @__terrace_heap size 1073741824 align 16
// The bytes of the heap that are in use, and then the head of each list.
cfg.global "private" @__terrace_lists size 128 align 4

func.func private @__terrace_system_call(i32, i32, !cfg.ptr, index)

func.func private @__terrace_aligned_alloc(%alignment: index, %size: index) -> !cfg.ptr {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c4 = arith.constant 4 : index
  %c16 = arith.constant 16 : index
  %c32 = arith.constant 32 : index
  %capacity = arith.constant 1073741824 : index
  %null = cfg.int_to_ptr %c0
  %padding = arith.maxui %alignment, %c16 : index
  %larger = arith.maxui %padding, %size : index
  %is_huge = arith.cmpi uge, %larger, %capacity : index
  cf.cond_br %is_huge, ^full, ^find
^find:
  %needed = arith.addi %size, %padding : index
  %last = arith.subi %needed, %c1 : index
  %zeros = math.ctlz %last : index
  %power = arith.subi %c32, %zeros : index
  %lists = cfg.address_of @__terrace_lists
  %offset = arith.muli %power, %c4 : index
  %list = cfg.ptr_add %lists, %offset
  %head = cfg.load %list : index
  %is_empty = arith.cmpi eq, %head, %c0 : index
  cf.cond_br %is_empty, ^grow, ^reuse
^reuse:
  %reused = cfg.int_to_ptr %head
  %second = cfg.load %reused : index
  cfg.store %second, %list : index
  cf.br ^give(%head : index)
^grow:
  %used = cfg.load %lists : index
  %bytes = arith.shli %c1, %power : index
  %now_used = arith.addi %used, %bytes : index
  %fits = arith.cmpi ule, %now_used, %capacity : index
  cf.cond_br %fits, ^take, ^full
^take:
  cfg.store %now_used, %lists : index
  %heap = cfg.address_of @__terrace_heap
  %start = cfg.ptr_to_int %heap
  %fresh = arith.addi %start, %used : index
  cf.br ^give(%fresh : index)
^give(%block: index):
  %padded = arith.addi %block, %padding : index
  %mask = arith.subi %c0, %padding : index
  %aligned = arith.andi %padded, %mask : index
  %pointer = cfg.int_to_ptr %aligned
  cfg.store %list, %pointer + -8 : !cfg.ptr
  cfg.store %block, %pointer + -4 : index
  return %pointer : !cfg.ptr
^full:
  return %null : !cfg.ptr
}

func.func private @__terrace_malloc(%size: index) -> !cfg.ptr {
  %c16 = arith.constant 16 : index
  %pointer = call @__terrace_aligned_alloc(%c16, %size) : (index, index) -> !cfg.ptr
  return %pointer : !cfg.ptr
}

func.func private @__terrace_free(%pointer: !cfg.ptr) {
  %c0 = arith.constant 0 : index
  %address = cfg.ptr_to_int %pointer
  %is_block = arith.cmpi ne, %address, %c0 : index
  scf.if %is_block {
    %list = cfg.load %pointer + -8 : !cfg.ptr
    %block = cfg.load %pointer + -4 : !cfg.ptr
    %head = cfg.load %list : !cfg.ptr
    cfg.store %head, %block : !cfg.ptr
    cfg.store %block, %list : !cfg.ptr
  }
  return
}

// Copies from the last byte down if the target lies above the source.
func.func private @__terrace_memmove(%to: !cfg.ptr, %from: !cfg.ptr, %size: index) -> !cfg.ptr {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %to_address = cfg.ptr_to_int %to
  %from_address = cfg.ptr_to_int %from
  %goes_down = arith.cmpi ugt, %to_address, %from_address : index
  %last = arith.subi %size, %c1 : index
  scf.for %count = %c0 to %size step %c1 {
    %mirrored = arith.subi %last, %count : index
    %offset = arith.select %goes_down, %mirrored, %count : index
    %source = cfg.ptr_add %from, %offset
    %target = cfg.ptr_add %to, %offset
    %byte = cfg.load %source : i8
    cfg.store %byte, %target : i8
  }
  return %to : !cfg.ptr
}

func.func private @__terrace_memcpy(%to: !cfg.ptr, %from: !cfg.ptr, %size: index) -> !cfg.ptr {
  %result = call @__terrace_memmove(%to, %from, %size) : (!cfg.ptr, !cfg.ptr, index) -> !cfg.ptr
  return %result : !cfg.ptr
}

func.func private @__terrace_memset(%to: !cfg.ptr, %byte: i8, %size: index) -> !cfg.ptr {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  scf.for %offset = %c0 to %size step %c1 {
    %target = cfg.ptr_add %to, %offset
    cfg.store %byte, %target : i8
  }
  return %to : !cfg.ptr
}

func.func private @__terrace_abort() {
  cfg.unreachable {hexagon.message = "'abort' was called"}
}

// Lets a function change the bytes of standard input, writes them to standard output, and ends the process.
func.func private @__terrace_terrace.serve(%function: !cfg.ptr, %count: index) {
  %read = arith.constant 63 : i32
  %write = arith.constant 64 : i32
  %exit = arith.constant 93 : i32
  %c0 = arith.constant 0 : i32
  %c1 = arith.constant 1 : i32
  %bytes = cfg.alloca %count align 8
  call @__terrace_system_call(%read, %c0, %bytes, %count) : (i32, i32, !cfg.ptr, index) -> ()
  cfg.call_indirect %function(%bytes) : (!cfg.ptr) -> ()
  call @__terrace_system_call(%write, %c1, %bytes, %count) : (i32, i32, !cfg.ptr, index) -> ()
  call @__terrace_system_call(%exit, %c0, %bytes, %count) : (i32, i32, !cfg.ptr, index) -> ()
  return
}
