// Mixes the results of every integer op. The test replaces the type by narrower ones too.
func.func private @mix(%sum: index, %value: i64) -> index {
  %k = arith.constant 1000003 : index
  %wide = arith.index_cast %value : i64 to index
  %scaled = arith.muli %sum, %k : index
  %mixed = arith.addi %scaled, %wide : index
  return %mixed : index
}

func.func private @all(%s0: index, %x: i64, %y: i64) -> index attributes {no_inline} {
  %c7 = arith.constant 7 : i64
  %by = arith.andi %y, %c7 : i64
  %addi = arith.addi %x, %y : i64
  %s1 = call @mix(%s0, %addi) : (index, i64) -> index
  %subi = arith.subi %x, %y : i64
  %s2 = call @mix(%s1, %subi) : (index, i64) -> index
  %muli = arith.muli %x, %y : i64
  %s3 = call @mix(%s2, %muli) : (index, i64) -> index
  %andi = arith.andi %x, %y : i64
  %s4 = call @mix(%s3, %andi) : (index, i64) -> index
  %ori = arith.ori %x, %y : i64
  %s5 = call @mix(%s4, %ori) : (index, i64) -> index
  %xori = arith.xori %x, %y : i64
  %s6 = call @mix(%s5, %xori) : (index, i64) -> index
  %divsi = arith.divsi %x, %y : i64
  %s7 = call @mix(%s6, %divsi) : (index, i64) -> index
  %divui = arith.divui %x, %y : i64
  %s8 = call @mix(%s7, %divui) : (index, i64) -> index
  %remsi = arith.remsi %x, %y : i64
  %s9 = call @mix(%s8, %remsi) : (index, i64) -> index
  %remui = arith.remui %x, %y : i64
  %s10 = call @mix(%s9, %remui) : (index, i64) -> index
  %minsi = arith.minsi %x, %y : i64
  %s11 = call @mix(%s10, %minsi) : (index, i64) -> index
  %maxsi = arith.maxsi %x, %y : i64
  %s12 = call @mix(%s11, %maxsi) : (index, i64) -> index
  %minui = arith.minui %x, %y : i64
  %s13 = call @mix(%s12, %minui) : (index, i64) -> index
  %maxui = arith.maxui %x, %y : i64
  %s14 = call @mix(%s13, %maxui) : (index, i64) -> index
  %shli = arith.shli %x, %by : i64
  %s15 = call @mix(%s14, %shli) : (index, i64) -> index
  %shrsi = arith.shrsi %x, %by : i64
  %s16 = call @mix(%s15, %shrsi) : (index, i64) -> index
  %shrui = arith.shrui %x, %by : i64
  %s17 = call @mix(%s16, %shrui) : (index, i64) -> index
  %divsi7 = arith.divsi %x, %c7 : i64
  %s18 = call @mix(%s17, %divsi7) : (index, i64) -> index
  %remui7 = arith.remui %x, %c7 : i64
  %s19 = call @mix(%s18, %remui7) : (index, i64) -> index
  %is_eq = arith.cmpi eq, %muli, %y : i64
  %eq = arith.select %is_eq, %x, %subi : i64
  %s20 = call @mix(%s19, %eq) : (index, i64) -> index
  %is_ne = arith.cmpi ne, %muli, %y : i64
  %ne = arith.select %is_ne, %x, %subi : i64
  %s21 = call @mix(%s20, %ne) : (index, i64) -> index
  %is_slt = arith.cmpi slt, %muli, %y : i64
  %slt = arith.select %is_slt, %x, %subi : i64
  %s22 = call @mix(%s21, %slt) : (index, i64) -> index
  %is_sle = arith.cmpi sle, %muli, %y : i64
  %sle = arith.select %is_sle, %x, %subi : i64
  %s23 = call @mix(%s22, %sle) : (index, i64) -> index
  %is_sgt = arith.cmpi sgt, %muli, %y : i64
  %sgt = arith.select %is_sgt, %x, %subi : i64
  %s24 = call @mix(%s23, %sgt) : (index, i64) -> index
  %is_sge = arith.cmpi sge, %muli, %y : i64
  %sge = arith.select %is_sge, %x, %subi : i64
  %s25 = call @mix(%s24, %sge) : (index, i64) -> index
  %is_ult = arith.cmpi ult, %muli, %y : i64
  %ult = arith.select %is_ult, %x, %subi : i64
  %s26 = call @mix(%s25, %ult) : (index, i64) -> index
  %is_ule = arith.cmpi ule, %muli, %y : i64
  %ule = arith.select %is_ule, %x, %subi : i64
  %s27 = call @mix(%s26, %ule) : (index, i64) -> index
  %is_ugt = arith.cmpi ugt, %muli, %y : i64
  %ugt = arith.select %is_ugt, %x, %subi : i64
  %s28 = call @mix(%s27, %ugt) : (index, i64) -> index
  %is_uge = arith.cmpi uge, %muli, %y : i64
  %uge = arith.select %is_uge, %x, %subi : i64
  %s29 = call @mix(%s28, %uge) : (index, i64) -> index
  return %s29 : index
}

func.func @main() -> index {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c200 = arith.constant 200 : index
  %one = arith.constant 1 : i64
  %large = arith.constant -7046029254386353131 : index
  %sum = scf.for %i = %c0 to %c200 step %c1 iter_args(%s = %large) -> index {
    %t = arith.muli %i, %large : index
    %x = arith.index_cast %s : index to i64
    %y = arith.index_cast %t : index to i64
    %odd = arith.ori %y, %one : i64
    %next = func.call @all(%s, %x, %odd) : (index, i64, i64) -> index
    scf.yield %next : index
  }
  return %sum : index
}
