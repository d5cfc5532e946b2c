// Integer division, once for each width. The divisor is not zero.

// Long division, from the first bit that the quotient can have.
func.func private @__terrace_udivBITS(%dividend: iBITS, %divisor: iBITS) -> iBITS {
  %zero = arith.constant 0 : iBITS
  %one = arith.constant 1 : iBITS
  %first = arith.constant 0 : index
  %step = arith.constant 1 : index
  %dividend_zeros = math.ctlz %dividend : iBITS
  %divisor_zeros = math.ctlz %divisor : iBITS
  %gap = arith.subi %divisor_zeros, %dividend_zeros : iBITS
  %shift = arith.maxsi %gap, %zero : iBITS
  %aligned = arith.shli %divisor, %shift : iBITS
  %last = arith.index_cast %shift : iBITS to index
  %steps = arith.addi %last, %step : index
  %end:3 = scf.for %i = %first to %steps step %step
      iter_args(%quotient = %zero, %rest = %dividend, %part = %aligned) -> (iBITS, iBITS, iBITS) {
    %fits = arith.cmpi uge, %rest, %part : iBITS
    %less = arith.subi %rest, %part : iBITS
    %next_rest = arith.select %fits, %less, %rest : iBITS
    %bit = arith.extui %fits : i1 to iBITS
    %doubled = arith.shli %quotient, %one : iBITS
    %next_quotient = arith.ori %doubled, %bit : iBITS
    %next_part = arith.shrui %part, %one : iBITS
    scf.yield %next_quotient, %next_rest, %next_part : iBITS, iBITS, iBITS
  }
  return %end#0 : iBITS
}

func.func private @__terrace_sdivBITS(%dividend: iBITS, %divisor: iBITS) -> iBITS {
  %zero = arith.constant 0 : iBITS
  %lhs = math.absi %dividend : iBITS
  %rhs = math.absi %divisor : iBITS
  %magnitude = call @__terrace_udivBITS(%lhs, %rhs) : (iBITS, iBITS) -> iBITS
  %signs = arith.xori %dividend, %divisor : iBITS
  %is_negative = arith.cmpi slt, %signs, %zero : iBITS
  %negated = arith.subi %zero, %magnitude : iBITS
  %quotient = arith.select %is_negative, %negated, %magnitude : iBITS
  return %quotient : iBITS
}

