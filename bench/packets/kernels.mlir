// The kernels of kernels.c, statement for statement. %c1 is an index, %k1 an i32 and %m1 its negative.

memref.global @a : memref<512xi32>
memref.global @b : memref<512xi32>
memref.global @c : memref<512xi32>
memref.global @sorted : memref<512xi32>
memref.global @out : memref<512xi32>
memref.global @steps : memref<89xi32>
memref.global @adjustments : memref<8xi32>
memref.global @samples : memref<512xi16>
memref.global @taps : memref<16xi16>
memref.global @bytes : memref<512xi8>

func.func private @limit(%x: i32, %low: i32, %high: i32) -> i32 {
  %is_above = arith.cmpi sgt, %x, %high : i32
  cf.cond_br %is_above, ^done(%high : i32), ^not_above
^not_above:
  %is_below = arith.cmpi slt, %x, %low : i32
  cf.cond_br %is_below, ^done(%low : i32), ^done(%x : i32)
^done(%result: i32):
  return %result : i32
}

func.func @kernel_binary_search(%n: index) -> i32 {
  %a = memref.get_global @a : memref<512xi32>
  %sorted = memref.get_global @sorted : memref<512xi32>
  %out = memref.get_global @out : memref<512xi32>
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %k0 = arith.constant 0 : i32
  scf.for %i = %c0 to %n step %c1 {
    %key = memref.load %a[%i] : memref<512xi32>
    %end:2 = scf.while (%low = %c0, %high = %n) : (index, index) -> (index, index) {
      %is_open = arith.cmpi slt, %low, %high : index
      scf.condition(%is_open) %low, %high : index, index
    } do {
    ^body(%low: index, %high: index):
      %sum = arith.addi %low, %high : index
      %middle = arith.shrsi %sum, %c1 : index
      %found = memref.load %sorted[%middle] : memref<512xi32>
      %is_less = arith.cmpi slt, %found, %key : i32
      %next:2 = scf.if %is_less -> (index, index) {
        %after = arith.addi %middle, %c1 : index
        scf.yield %after, %high : index, index
      } else {
        scf.yield %low, %middle : index, index
      }
      scf.yield %next#0, %next#1 : index, index
    }
    %position = arith.index_cast %end#0 : index to i32
    memref.store %position, %out[%i] : memref<512xi32>
  }
  return %k0 : i32
}

func.func @kernel_clamp(%n: index) -> i32 {
  %a = memref.get_global @a : memref<512xi32>
  %out = memref.get_global @out : memref<512xi32>
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %m10000 = arith.constant -10000 : i32
  %k10000 = arith.constant 10000 : i32
  %k0 = arith.constant 0 : i32
  scf.for %i = %c0 to %n step %c1 {
    %x = memref.load %a[%i] : memref<512xi32>
    %clamped = func.call @limit(%x, %m10000, %k10000) : (i32, i32, i32) -> i32
    memref.store %clamped, %out[%i] : memref<512xi32>
  }
  return %k0 : i32
}

func.func @kernel_median3(%n: index) -> i32 {
  %a = memref.get_global @a : memref<512xi32>
  %b = memref.get_global @b : memref<512xi32>
  %c = memref.get_global @c : memref<512xi32>
  %out = memref.get_global @out : memref<512xi32>
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %k0 = arith.constant 0 : i32
  scf.for %i = %c0 to %n step %c1 {
    %x = memref.load %a[%i] : memref<512xi32>
    %y = memref.load %b[%i] : memref<512xi32>
    %z = memref.load %c[%i] : memref<512xi32>
    %is_less = arith.cmpi slt, %x, %y : i32
    %low, %high = scf.if %is_less -> (i32, i32) {
      scf.yield %x, %y : i32, i32
    } else {
      scf.yield %y, %x : i32, i32
    }
    %median = func.call @limit(%z, %low, %high) : (i32, i32, i32) -> i32
    memref.store %median, %out[%i] : memref<512xi32>
  }
  return %k0 : i32
}

func.func @kernel_saturating_add(%n: index) -> i32 {
  %a = memref.get_global @a : memref<512xi32>
  %b = memref.get_global @b : memref<512xi32>
  %out = memref.get_global @out : memref<512xi32>
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %m32768 = arith.constant -32768 : i32
  %k32767 = arith.constant 32767 : i32
  %k0 = arith.constant 0 : i32
  scf.for %i = %c0 to %n step %c1 {
    %x = memref.load %a[%i] : memref<512xi32>
    %y = memref.load %b[%i] : memref<512xi32>
    %sum = arith.addi %x, %y : i32
    %saturated = func.call @limit(%sum, %m32768, %k32767) : (i32, i32, i32) -> i32
    memref.store %saturated, %out[%i] : memref<512xi32>
  }
  return %k0 : i32
}

func.func @kernel_fir(%n: index) -> i32 {
  %out = memref.get_global @out : memref<512xi32>
  %samples = memref.get_global @samples : memref<512xi16>
  %taps = memref.get_global @taps : memref<16xi16>
  %c4 = arith.constant 4 : index
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %k0 = arith.constant 0 : i32
  %k10 = arith.constant 10 : i32
  %m32768 = arith.constant -32768 : i32
  %k32767 = arith.constant 32767 : i32
  %length = arith.shrsi %n, %c4 : index
  scf.for %i = %c0 to %n step %c1 {
    %total = scf.for %j = %c0 to %length step %c1 iter_args(%sum = %k0) -> i32 {
      %at = arith.addi %i, %j : index
      %sample = memref.load %samples[%at] : memref<512xi16>
      %tap = memref.load %taps[%j] : memref<16xi16>
      %x = arith.extsi %sample : i16 to i32
      %y = arith.extsi %tap : i16 to i32
      %product = arith.muli %x, %y : i32
      %next = arith.addi %sum, %product : i32
      scf.yield %next : i32
    }
    %scaled = arith.shrsi %total, %k10 : i32
    %saturated = func.call @limit(%scaled, %m32768, %k32767) : (i32, i32, i32) -> i32
    memref.store %saturated, %out[%i] : memref<512xi32>
  }
  return %k0 : i32
}

func.func @kernel_crc32(%n: index) -> i32 {
  %bytes = memref.get_global @bytes : memref<512xi8>
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %m1 = arith.constant -1 : i32
  %c8 = arith.constant 8 : index
  %k1 = arith.constant 1 : i32
  %k0 = arith.constant 0 : i32
  %polynomial = arith.constant 0xedb88320 : i32
  %result = scf.for %i = %c0 to %n step %c1 iter_args(%before = %m1) -> i32 {
    %byte = memref.load %bytes[%i] : memref<512xi8>
    %word = arith.extui %byte : i8 to i32
    %mixed = arith.xori %before, %word : i32
    %after = scf.for %bit = %c0 to %c8 step %c1 iter_args(%crc = %mixed) -> i32 {
      %odd_bit = arith.andi %crc, %k1 : i32
      %odd = arith.cmpi ne, %odd_bit, %k0 : i32
      %half = arith.shrui %crc, %k1 : i32
      %next = scf.if %odd -> i32 {
        %reduced = arith.xori %half, %polynomial : i32
        scf.yield %reduced : i32
      } else {
        scf.yield %half : i32
      }
      scf.yield %next : i32
    }
    scf.yield %after : i32
  }
  return %result : i32
}

func.func @kernel_adpcm(%n: index) -> i32 {
  %out = memref.get_global @out : memref<512xi32>
  %steps = memref.get_global @steps : memref<89xi32>
  %adjustments = memref.get_global @adjustments : memref<8xi32>
  %bytes = memref.get_global @bytes : memref<512xi8>
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %k0 = arith.constant 0 : i32
  %k3 = arith.constant 3 : i32
  %k4 = arith.constant 4 : i32
  %k2 = arith.constant 2 : i32
  %k1 = arith.constant 1 : i32
  %k8 = arith.constant 8 : i32
  %m32768 = arith.constant -32768 : i32
  %k32767 = arith.constant 32767 : i32
  %k7 = arith.constant 7 : i32
  %k88 = arith.constant 88 : i32
  %end:2 = scf.for %i = %c0 to %n step %c1 iter_args(%value = %k0, %index = %k0) -> (i32, i32) {
    %byte = memref.load %bytes[%i] : memref<512xi8>
    %code = arith.extui %byte : i8 to i32
    %row = arith.index_cast %index : i32 to index
    %step = memref.load %steps[%row] : memref<89xi32>
    %d0 = arith.shrsi %step, %k3 : i32
    %whole_bit = arith.andi %code, %k4 : i32
    %whole = arith.cmpi ne, %whole_bit, %k0 : i32
    %d1 = scf.if %whole -> i32 {
      %more = arith.addi %d0, %step : i32
      scf.yield %more : i32
    } else {
      scf.yield %d0 : i32
    }
    %half_bit = arith.andi %code, %k2 : i32
    %half = arith.cmpi ne, %half_bit, %k0 : i32
    %d2 = scf.if %half -> i32 {
      %part = arith.shrsi %step, %k1 : i32
      %more = arith.addi %d1, %part : i32
      scf.yield %more : i32
    } else {
      scf.yield %d1 : i32
    }
    %quarter_bit = arith.andi %code, %k1 : i32
    %quarter = arith.cmpi ne, %quarter_bit, %k0 : i32
    %d3 = scf.if %quarter -> i32 {
      %part = arith.shrsi %step, %k2 : i32
      %more = arith.addi %d2, %part : i32
      scf.yield %more : i32
    } else {
      scf.yield %d2 : i32
    }
    %sign_bit = arith.andi %code, %k8 : i32
    %sign = arith.cmpi ne, %sign_bit, %k0 : i32
    %moved = scf.if %sign -> i32 {
      %less = arith.subi %value, %d3 : i32
      scf.yield %less : i32
    } else {
      %more = arith.addi %value, %d3 : i32
      scf.yield %more : i32
    }
    %next_value = func.call @limit(%moved, %m32768, %k32767) : (i32, i32, i32) -> i32
    %size = arith.andi %code, %k7 : i32
    %column = arith.index_cast %size : i32 to index
    %adjustment = memref.load %adjustments[%column] : memref<8xi32>
    %adjusted = arith.addi %index, %adjustment : i32
    %next_index = func.call @limit(%adjusted, %k0, %k88) : (i32, i32, i32) -> i32
    memref.store %next_value, %out[%i] : memref<512xi32>
    scf.yield %next_value, %next_index : i32, i32
  }
  return %end#1 : i32
}

func.func @kernel_absolute_difference(%n: index) -> i32 {
  %a = memref.get_global @a : memref<512xi32>
  %b = memref.get_global @b : memref<512xi32>
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %k0 = arith.constant 0 : i32
  %total = scf.for %i = %c0 to %n step %c1 iter_args(%sum = %k0) -> i32 {
    %x = memref.load %a[%i] : memref<512xi32>
    %y = memref.load %b[%i] : memref<512xi32>
    %is_greater = arith.cmpi sgt, %x, %y : i32
    %next = scf.if %is_greater -> i32 {
      %gap = arith.subi %x, %y : i32
      %more = arith.addi %sum, %gap : i32
      scf.yield %more : i32
    } else {
      %gap = arith.subi %y, %x : i32
      %more = arith.addi %sum, %gap : i32
      scf.yield %more : i32
    }
    scf.yield %next : i32
  }
  return %total : i32
}

func.func @kernel_compact(%n: index) -> i32 {
  %a = memref.get_global @a : memref<512xi32>
  %out = memref.get_global @out : memref<512xi32>
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %k0 = arith.constant 0 : i32
  %total = scf.for %i = %c0 to %n step %c1 iter_args(%kept = %c0) -> index {
    %x = memref.load %a[%i] : memref<512xi32>
    %is_positive = arith.cmpi sgt, %x, %k0 : i32
    %next = scf.if %is_positive -> index {
      memref.store %x, %out[%kept] : memref<512xi32>
      %more = arith.addi %kept, %c1 : index
      scf.yield %more : index
    } else {
      scf.yield %kept : index
    }
    scf.yield %next : index
  }
  %result = arith.index_cast %total : index to i32
  return %result : i32
}

func.func @kernel_arg_max(%n: index) -> i32 {
  %a = memref.get_global @a : memref<512xi32>
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %m32768 = arith.constant -32768 : i32
  %end:2 = scf.for %i = %c0 to %n step %c1 iter_args(%best = %m32768, %where = %c0) -> (i32, index) {
    %x = memref.load %a[%i] : memref<512xi32>
    %is_better = arith.cmpi sgt, %x, %best : i32
    %next:2 = scf.if %is_better -> (i32, index) {
      scf.yield %x, %i : i32, index
    } else {
      scf.yield %best, %where : i32, index
    }
    scf.yield %next#0, %next#1 : i32, index
  }
  %result = arith.index_cast %end#1 : index to i32
  return %result : i32
}

func.func @kernel_upper_case(%n: index) -> i32 {
  %out = memref.get_global @out : memref<512xi32>
  %bytes = memref.get_global @bytes : memref<512xi8>
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %k97 = arith.constant 97 : i32
  %k122 = arith.constant 122 : i32
  %k32 = arith.constant 32 : i32
  %k0 = arith.constant 0 : i32
  scf.for %i = %c0 to %n step %c1 {
    %byte = memref.load %bytes[%i] : memref<512xi8>
    %letter = arith.extui %byte : i8 to i32
    %from_a = arith.cmpi sge, %letter, %k97 : i32
    %upper = scf.if %from_a -> i32 {
      %to_z = arith.cmpi sle, %letter, %k122 : i32
      %inner = scf.if %to_z -> i32 {
        %changed = arith.subi %letter, %k32 : i32
        scf.yield %changed : i32
      } else {
        scf.yield %letter : i32
      }
      scf.yield %inner : i32
    } else {
      scf.yield %letter : i32
    }
    memref.store %upper, %out[%i] : memref<512xi32>
  }
  return %k0 : i32
}

func.func @kernel_gcd(%n: index) -> i32 {
  %out = memref.get_global @out : memref<512xi32>
  %bytes = memref.get_global @bytes : memref<512xi8>
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %k0 = arith.constant 0 : i32
  scf.for %i = %c0 to %n step %c1 {
    %byte = memref.load %bytes[%i] : memref<512xi8>
    %first = arith.extui %byte : i8 to i32
    %j = arith.addi %i, %c1 : index
    %other = memref.load %bytes[%j] : memref<512xi8>
    %second = arith.extui %other : i8 to i32
    %end:2 = scf.while (%x = %first, %y = %second) : (i32, i32) -> (i32, i32) {
      %differ = arith.cmpi ne, %x, %y : i32
      scf.condition(%differ) %x, %y : i32, i32
    } do {
    ^body(%x: i32, %y: i32):
      %is_greater = arith.cmpi sgt, %x, %y : i32
      %next:2 = scf.if %is_greater -> (i32, i32) {
        %less = arith.subi %x, %y : i32
        scf.yield %less, %y : i32, i32
      } else {
        %less = arith.subi %y, %x : i32
        scf.yield %x, %less : i32, i32
      }
      scf.yield %next#0, %next#1 : i32, i32
    }
    memref.store %end#0, %out[%i] : memref<512xi32>
  }
  return %k0 : i32
}
