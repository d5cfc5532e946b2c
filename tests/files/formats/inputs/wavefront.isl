# region of @smooth at program.mlir:5:5
[p0] -> { S0[i0, i1] -> [i0 + i1, i1] }
