// isl's elimination would take minutes on the dependences of this stencil, so it is not started.
// RUN: terrace cc -O3 --schedule isl-feautrier --remarks -c %S/inputs/cube.c 2>&1
// CHECK: loops left as they are: {{.*}}budget

// -----

// Bounds that each depend on two outer loops would multiply without end.
// RUN: { echo 'func.func @f(%n: index, %m: memref<?xindex>) { affine.for %v0 = 0 to %n { affine.for %v1 = 0 to %n {'; \
// RUN:   for i in {2..9}; do echo "affine.for %v$i = 0 to min affine_map<(d, e)[n] -> (d + 3, e * 2, n - d)>(%v$((i - 1)), %v$((i - 2)))[%n] {"; done; \
// RUN:   echo 'affine.store %n, %m[%v9 + %v8] : memref<?xindex> }}}}}}}}}} return }'; } | terrace opt --affine-schedule --remarks 2>&1
// CHECK: is past the limit of 15 bounds and divisions

// -----

// isl's cuts never bring one of these integer programs to an end.
// RUN: terrace compile %S/inputs/cuts.c -O3 --schedule pluto --remarks -o new.c 2>&1
// CHECK: the solver's budget is spent
