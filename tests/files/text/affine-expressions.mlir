// RUN: bash %S/inputs/like-mlir.sh %s
"a.plain"() {a = affine_map<() -> ()>, b = affine_map<() -> (-3)>, c = affine_map<(i, j)[n] -> (j, n, i)>, d = affine_map<()[n] -> (n)>} : () -> ()

// -----

"a.signs"() {a = affine_map<(i, j) -> (i - j, -i, i - 1, i - j * 2, -i + 3, i - (j + 1), -(i + j), i * -3)>} : () -> ()

// -----

"a.divisions"() {a = affine_map<(i, j)[n] -> (i floordiv 2, (i + j) ceildiv 4, i mod n, (i floordiv 2) * 3, (i mod 8) floordiv 2, i * n, -(i floordiv 3))>} : () -> ()

// -----

"a.constants"() {a = affine_map<() -> (7 floordiv 2, -7 floordiv 2, -7 ceildiv 2, -7 mod 2, 2 * 3 + 1, 5 - 9)>} : () -> ()

// -----

"a.sets"() {a = affine_set<(i)[n] : (i >= 0, -i + n - 1 >= 0, i mod 2 == 0)>, b = affine_set<(i) : ()>, c = affine_set<(i, j) : (i >= j, i <= j, i == j)>} : () -> ()

// -----

// Equal maps share an alias.
"a.first"() {a = affine_map<(i) -> (i + 1)>, b = affine_map<(i) -> (i + 2)>} : () -> ()
"a.second"() {a = [affine_map<(x) -> (x + 1)>]} : () -> ()

// -----

// Respelled: MLIR simplifies as it reads, and Terrace keeps what was written.
"a.unsimplified"() {a = affine_map<(i, j)[n] -> (n - i, 1 + i, i + i, 2 * (i + 1), (i * 4) floordiv 2, j + i, i * 1, i mod 1)>} : () -> ()
