// Arithmetic on doubles, correctly rounded, and the high half of a 64-bit product.

// The significand of a finite double that is not zero, with bit 52 set, and its biased exponent.
func.func private @__terrace_unpack(%x: f64) -> (i64, i64) {
  %c0 = arith.constant 0 : i64
  %c11 = arith.constant 11 : i64
  %c52 = arith.constant 52 : i64
  %fraction_mask = arith.constant 0xfffffffffffff : i64
  %leading_one = arith.constant 0x10000000000000 : i64
  %magnitude = math.absf %x : f64
  %bits = arith.bitcast %magnitude : f64 to i64
  %zeros = math.ctlz %bits : i64
  %missing = arith.subi %zeros, %c11 : i64
  %shift = arith.maxsi %missing, %c0 : i64
  %normal = arith.shli %bits, %shift : i64
  %field = arith.shrui %normal, %c52 : i64
  %exponent = arith.subi %field, %shift : i64
  %fraction = arith.andi %normal, %fraction_mask : i64
  %significand = arith.ori %fraction, %leading_one : i64
  return %significand, %exponent : i64, i64
}

// The positive double nearest to a significand with bit 54 set, which was cut short unless %rest is zero.
func.func private @__terrace_pack(%significand: i64, %rest: i64, %exponent: i64) -> f64 {
  %c0 = arith.constant 0 : i64
  %c1 = arith.constant 1 : i64
  %c2 = arith.constant 2 : i64
  %c52 = arith.constant 52 : i64
  %c63 = arith.constant 63 : i64
  %c2046 = arith.constant 2046 : i64
  %infinity = arith.constant 0x7ff0000000000000 : i64
  %below = arith.subi %exponent, %c1 : i64
  %positive = arith.maxsi %below, %c0 : i64
  %deficit = arith.subi %positive, %below : i64
  %shift = arith.minsi %deficit, %c63 : i64
  %kept = arith.shrui %significand, %shift : i64
  %restored = arith.shli %kept, %shift : i64
  %dropped = arith.xori %restored, %significand : i64
  %lost = arith.ori %dropped, %rest : i64
  %sticky = arith.minui %lost, %c1 : i64
  %marked = arith.ori %kept, %sticky : i64
  %truncated = arith.shrui %marked, %c2 : i64
  %odd = arith.andi %truncated, %c1 : i64
  %bias = arith.addi %odd, %c1 : i64
  %biased = arith.addi %marked, %bias : i64
  %rounded = arith.shrui %biased, %c2 : i64
  // The leading one adds to the exponent's field.
  %capped = arith.minsi %positive, %c2046 : i64
  %field = arith.shli %capped, %c52 : i64
  %sum = arith.addi %field, %rounded : i64
  %bits = arith.minui %sum, %infinity : i64
  %result = arith.bitcast %bits : i64 to f64
  return %result : f64
}

// Whether a double is finite and not zero.
func.func private @__terrace_is_ordinary(%x: f64) -> i1 {
  %zero = arith.constant 0.0 : f64
  %infinity = arith.constant 0x7ff0000000000000 : f64
  %magnitude = math.absf %x : f64
  %is_positive = arith.cmpf ogt, %magnitude, %zero : f64
  %is_finite = arith.cmpf olt, %magnitude, %infinity : f64
  %both = arith.andi %is_positive, %is_finite : i1
  return %both : i1
}

func.func private @__terrace_fdiv(%x: f64, %y: f64) -> f64 {
  %c0 = arith.constant 0 : i64
  %c1 = arith.constant 1 : i64
  %bias = arith.constant 1023 : i64
  %first = arith.constant 0 : index
  %step = arith.constant 1 : index
  %digits = arith.constant 55 : index
  %x_bits = arith.bitcast %x : f64 to i64
  %y_bits = arith.bitcast %y : f64 to i64
  %x_is_ordinary = call @__terrace_is_ordinary(%x) : (f64) -> i1
  %y_is_ordinary = call @__terrace_is_ordinary(%y) : (f64) -> i1
  %are_ordinary = arith.andi %x_is_ordinary, %y_is_ordinary : i1
  %result = scf.if %are_ordinary -> f64 {
    %lhs:2 = func.call @__terrace_unpack(%x) : (f64) -> (i64, i64)
    %rhs:2 = func.call @__terrace_unpack(%y) : (f64) -> (i64, i64)
    %is_less = arith.cmpi ult, %lhs#0, %rhs#0 : i64
    %borrow = arith.extui %is_less : i1 to i64
    %dividend = arith.shli %lhs#0, %borrow : i64
    %difference = arith.subi %lhs#1, %rhs#1 : i64
    %unbiased = arith.subi %difference, %borrow : i64
    %exponent = arith.addi %unbiased, %bias : i64
    %end:2 = scf.for %i = %first to %digits step %step iter_args(%quotient = %c0, %rest = %dividend) -> (i64, i64) {
      %fits = arith.cmpi uge, %rest, %rhs#0 : i64
      %less = arith.subi %rest, %rhs#0 : i64
      %left = arith.select %fits, %less, %rest : i64
      %next_rest = arith.shli %left, %c1 : i64
      %bit = arith.extui %fits : i1 to i64
      %doubled = arith.shli %quotient, %c1 : i64
      %next_quotient = arith.ori %doubled, %bit : i64
      scf.yield %next_quotient, %next_rest : i64, i64
    }
    %magnitude = func.call @__terrace_pack(%end#0, %end#1, %exponent) : (i64, i64, i64) -> f64
    %signs = arith.xori %x_bits, %y_bits : i64
    %sign = arith.bitcast %signs : i64 to f64
    %signed = math.copysign %magnitude, %sign : f64
    scf.yield %signed : f64
  } else {
    // Zero and infinity are each other's reciprocals. Of any other divisor only the sign, or being NaN, counts here.
    %exponent_mask = arith.constant 0x7ff0000000000000 : i64
    %flipped = arith.xori %y_bits, %exponent_mask : i64
    %reciprocal = arith.bitcast %flipped : i64 to f64
    %is_nan = arith.cmpf uno, %y, %y : f64
    %stays = arith.ori %y_is_ordinary, %is_nan : i1
    %factor = arith.select %stays, %y, %reciprocal : f64
    %product = arith.mulf %x, %factor : f64
    scf.yield %product : f64
  }
  return %result : f64
}

// One bit of the root for each two of the radicand.
func.func private @__terrace_sqrt(%x: f64) -> f64 {
  %c0 = arith.constant 0 : i64
  %c1 = arith.constant 1 : i64
  %c2 = arith.constant 2 : i64
  %c10 = arith.constant 10 : i64
  %c62 = arith.constant 62 : i64
  %bias = arith.constant 1023 : i64
  %zero = arith.constant 0.0 : f64
  %nan = arith.constant 0x7ff8000000000000 : f64
  %first = arith.constant 0 : index
  %step = arith.constant 1 : index
  %digits = arith.constant 55 : index
  %is_negative = arith.cmpf olt, %x, %zero : f64
  %radicand = arith.select %is_negative, %nan, %x : f64
  %is_ordinary = call @__terrace_is_ordinary(%radicand) : (f64) -> i1
  %result = scf.if %is_ordinary -> f64 {
    %parts:2 = func.call @__terrace_unpack(%x) : (f64) -> (i64, i64)
    %twice_biased = arith.addi %parts#1, %bias : i64
    %exponent = arith.shrui %twice_biased, %c1 : i64
    %odd = arith.andi %twice_biased, %c1 : i64
    %shift = arith.addi %odd, %c10 : i64
    %aligned = arith.shli %parts#0, %shift : i64
    %end:3 = scf.for %i = %first to %digits step %step
        iter_args(%root = %c0, %rest = %c0, %unread = %aligned) -> (i64, i64, i64) {
      %pair = arith.shrui %unread, %c62 : i64
      %next_unread = arith.shli %unread, %c2 : i64
      %raised = arith.shli %rest, %c2 : i64
      %current = arith.ori %raised, %pair : i64
      %quadrupled = arith.shli %root, %c2 : i64
      %fits = arith.cmpi ugt, %current, %quadrupled : i64
      %trial = arith.ori %quadrupled, %c1 : i64
      %less = arith.subi %current, %trial : i64
      %next_rest = arith.select %fits, %less, %current : i64
      %bit = arith.extui %fits : i1 to i64
      %doubled = arith.shli %root, %c1 : i64
      %next_root = arith.ori %doubled, %bit : i64
      scf.yield %next_root, %next_rest, %next_unread : i64, i64, i64
    }
    %packed = func.call @__terrace_pack(%end#0, %end#1, %exponent) : (i64, i64, i64) -> f64
    scf.yield %packed : f64
  } else {
    scf.yield %radicand : f64
  }
  return %result : f64
}

// From 2 to the 52 on, doubles are whole numbers, so adding that rounds.
func.func private @__terrace_nearbyint(%x: f64) -> f64 {
  %whole = arith.constant 4503599627370496.0 : f64
  %magnitude = math.absf %x : f64
  %raised = arith.addf %magnitude, %whole : f64
  %rounded = arith.subf %raised, %whole : f64
  %signed = math.copysign %rounded, %x : f64
  %is_small = arith.cmpf olt, %magnitude, %whole : f64
  %result = arith.select %is_small, %signed, %x : f64
  return %result : f64
}

func.func private @__terrace_floor(%x: f64) -> f64 {
  %one = arith.constant 1.0 : f64
  %nearest = call @__terrace_nearbyint(%x) : (f64) -> f64
  %lower = arith.subf %nearest, %one : f64
  %went_up = arith.cmpf ogt, %nearest, %x : f64
  %result = arith.select %went_up, %lower, %nearest : f64
  return %result : f64
}

func.func private @__terrace_ceil(%x: f64) -> f64 {
  %negated = arith.negf %x : f64
  %lower = call @__terrace_floor(%negated) : (f64) -> f64
  %result = arith.negf %lower : f64
  return %result : f64
}

func.func private @__terrace_trunc(%x: f64) -> f64 {
  %magnitude = math.absf %x : f64
  %lower = call @__terrace_floor(%magnitude) : (f64) -> f64
  %result = math.copysign %lower, %x : f64
  return %result : f64
}

func.func private @__terrace_round(%x: f64) -> f64 {
  %half = arith.constant 0.5 : f64
  %one = arith.constant 1.0 : f64
  %magnitude = math.absf %x : f64
  %lower = call @__terrace_floor(%magnitude) : (f64) -> f64
  %upper = arith.addf %lower, %one : f64
  %fraction = arith.subf %magnitude, %lower : f64
  %goes_up = arith.cmpf oge, %fraction, %half : f64
  %rounded = arith.select %goes_up, %upper, %lower : f64
  %result = math.copysign %rounded, %x : f64
  return %result : f64
}

// The product of the low words of two numbers.
func.func private @__terrace_word_product(%x: i64, %y: i64) -> i64 {
  %x_word = arith.trunci %x : i64 to i32
  %y_word = arith.trunci %y : i64 to i32
  %lhs = arith.extui %x_word : i32 to i64
  %rhs = arith.extui %y_word : i32 to i64
  %product = arith.muli %lhs, %rhs : i64
  return %product : i64
}

func.func private @__terrace_umul_high(%x: i64, %y: i64) -> i64 {
  %c32 = arith.constant 32 : i64
  %word_mask = arith.constant 0xffffffff : i64
  %x_high = arith.shrui %x, %c32 : i64
  %y_high = arith.shrui %y, %c32 : i64
  %low = call @__terrace_word_product(%x, %y) : (i64, i64) -> i64
  %left = call @__terrace_word_product(%x_high, %y) : (i64, i64) -> i64
  %right = call @__terrace_word_product(%x, %y_high) : (i64, i64) -> i64
  %high = call @__terrace_word_product(%x_high, %y_high) : (i64, i64) -> i64
  %low_carry = arith.shrui %low, %c32 : i64
  %first = arith.addi %left, %low_carry : i64
  %first_low = arith.andi %first, %word_mask : i64
  %second = arith.addi %right, %first_low : i64
  %first_carry = arith.shrui %first, %c32 : i64
  %second_carry = arith.shrui %second, %c32 : i64
  %carries = arith.addi %first_carry, %second_carry : i64
  %result = arith.addi %high, %carries : i64
  return %result : i64
}

// Read as unsigned, a negative factor is too large by 2 to the 64.
func.func private @__terrace_smul_high(%x: i64, %y: i64) -> i64 {
  %c63 = arith.constant 63 : i64
  %unsigned = call @__terrace_umul_high(%x, %y) : (i64, i64) -> i64
  %x_sign = arith.shrsi %x, %c63 : i64
  %y_sign = arith.shrsi %y, %c63 : i64
  %for_x = arith.andi %x_sign, %y : i64
  %for_y = arith.andi %y_sign, %x : i64
  %excess = arith.addi %for_x, %for_y : i64
  %result = arith.subi %unsigned, %excess : i64
  return %result : i64
}

