func.func @main(%a: i64, %b: i64) -> (i64, i64) {
  %z = gauss.make %a, %b
  %same = gauss.make %a, %b
  %square = gauss.mul %z, %same
  %real = gauss.real %z
  %norm = gauss.norm %square
  return %real, %norm : i64, i64
}
