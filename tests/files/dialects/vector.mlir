// RESULT: 22
// RESULT: -1
// RESULT: 6
func.func @main() -> (i32, i32, index) {
  %c1 = arith.constant 1 : index
  %seven = arith.constant 7 : i32
  %v = arith.constant dense<[1, -1, 5, 9]> : vector<4xi32>
  %w = vector.insert %seven, %v [%c1] : i32 into vector<4xi32>
  %sum = vector.reduction <add>, %w : vector<4xi32> into i32
  %mixed = vector.shuffle %v, %w [5, 1] : vector<4xi32>, vector<4xi32>
  %most = vector.reduction <maxui>, %mixed, %sum : vector<2xi32> into i32
  %steps = vector.step : vector<4xindex>
  %total = vector.reduction <add>, %steps : vector<4xindex> into index
  return %sum, %most, %total : i32, i32, index
}
