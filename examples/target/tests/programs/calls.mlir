func.func private @fibonacci(%n: i32) -> i32 {
  %c1 = arith.constant 1 : i32
  %c2 = arith.constant 2 : i32
  %is_small = arith.cmpi slt, %n, %c2 : i32
  %result = scf.if %is_small -> i32 {
    scf.yield %n : i32
  } else {
    %a = arith.subi %n, %c1 : i32
    %b = arith.subi %n, %c2 : i32
    %x = func.call @fibonacci(%a) : (i32) -> i32
    %y = func.call @fibonacci(%b) : (i32) -> i32
    %sum = arith.addi %x, %y : i32
    scf.yield %sum : i32
  }
  return %result : i32
}

// The last three arguments are on the stack, and the results in a buffer.
func.func @weigh(%a: i64, %b: i64, %c: i64, %d: i64, %e: i64, %f: i64, %g: i64, %h: i64, %i: i8, %j: i32)
    -> (i64, i64, i8, i32) attributes {no_inline} {
  %ab = arith.subi %a, %b : i64
  %cd = arith.muli %c, %d : i64
  %ef = arith.xori %e, %f : i64
  %gh = arith.subi %g, %h : i64
  %first = arith.addi %ab, %cd : i64
  %second = arith.muli %ef, %gh : i64
  return %first, %second, %i, %j : i64, i64, i8, i32
}

// The first two results share a register.
func.func @swap(%x: i8, %y: i32, %z: i64) -> (i32, i8, i64) attributes {no_inline} {
  return %y, %x, %z : i32, i8, i64
}

func.func @main() -> (i64, i64, i8, i32) {
  %n = arith.constant 15 : i32
  %x = arith.constant 81985529216486895 : i64
  %y = arith.constant -5 : i64
  %byte = arith.constant -100 : i8
  %f = call @fibonacci(%n) : (i32) -> i32
  %z = arith.extsi %f : i32 to i64
  %w:4 = call @weigh(%x, %y, %z, %x, %y, %z, %x, %y, %byte, %f)
    : (i64, i64, i64, i64, i64, i64, i64, i64, i8, i32) -> (i64, i64, i8, i32)
  %s:3 = call @swap(%w#2, %w#3, %w#1) : (i8, i32, i64) -> (i32, i8, i64)
  return %w#0, %s#2, %s#1, %s#0 : i64, i64, i8, i32
}
