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

// One of these integer programs needs cuts, and isl's never bring it to an end.
// RUN: terrace compile %S/inputs/cuts.c -O3 --schedule pluto --remarks -o new.c 2>&1
// CHECK: remark: loops reordered

// -----

// isl's simplex method would spend minutes on one of these integer programs, in few pivots on very long numbers.
// RUN: terrace opt %s -p 'affine-schedule{algorithm=piecewise}' --remarks 2>&1
// CHECK: remark: loops reordered
func.func @f(%a: memref<?x?xf64>, %b: memref<?x?xf64>, %m: index, %n: index) {
  %two = arith.constant 2.0 : f64
  %scale = memref.alloca() : memref<f64>
  affine.store %two, %scale[] : memref<f64>
  affine.for %i = max affine_map<()[m, n] -> (n - m, m)>()[%m, %n] to 9 {
    affine.for %j = 0 to %n {
      affine.store %two, %a[%i + 2, %j] : memref<?x?xf64>
      affine.for %k = max affine_map<(j)[n] -> (j * 2 - n, 0)>(%j)[%n] to affine_map<()[n] -> (n - 1)>()[%n] {
        %0 = affine.load %a[%i, %j] : memref<?x?xf64>
        affine.store %0, %a[%j + 2, %k] : memref<?x?xf64>
      }
    }
    affine.for %j = 1 to %n {
      %0 = affine.load %scale[] : memref<f64>
      %1 = arith.subf %two, %0 : f64
      affine.for %k = 1 to %n {
        %2 = affine.load %b[%i + 2, %k + 2] : memref<?x?xf64>
        %3 = arith.subf %2, %1 : f64
        affine.store %3, %a[%j, %k] : memref<?x?xf64>
        %4 = affine.load %a[10, %k] : memref<?x?xf64>
        %5 = affine.load %a[%j, %k] : memref<?x?xf64>
        %6 = arith.mulf %5, %4 : f64
        affine.store %6, %a[%j, %k] : memref<?x?xf64>
      }
    }
  }
  return
}

// -----

// These dependences have few faces, but isl would combine them into thousands of constraints on the way to their corners.
// RUN: terrace opt %s --affine-schedule=algorithm=isl --remarks 2>&1
// CHECK: loops left as they are: the solver's budget is spent
func.func @f(%a: memref<21x21xf64>, %sum: memref<f64>, %m: index, %n: index) {
  %one = arith.constant 1.0 : f64
  affine.for %i = 1 to min affine_map<()[m, n] -> (m + 8, n)>()[%m, %n] {
    %0 = affine.load %a[%i + 3, symbol(%m)] : memref<21x21xf64>
    %1 = affine.load %a[%i + 1, %i] : memref<21x21xf64>
    %2 = arith.mulf %1, %0 : f64
    affine.store %2, %a[%i + 1, %i] : memref<21x21xf64>
    affine.for %j = max affine_map<(i)[n] -> (i * 2 - n, 0)>(%i)[%n] to min affine_map<(i)[n] -> (i + 5, n)>(%i)[%n] {
      affine.for %k = max affine_map<(i)[m, n] -> (n - i, m)>(%i)[%m, %n] to 9 step 3 {
        affine.store %one, %a[10 - %j, 10 - %k] : memref<21x21xf64>
        %3 = affine.load %a[10 - %i, 10 - %k] : memref<21x21xf64>
        %4 = affine.load %sum[] : memref<f64>
        %5 = arith.addf %4, %3 : f64
        affine.store %5, %sum[] : memref<f64>
        %6 = affine.load %a[%i, %i + %k] : memref<21x21xf64>
        %7 = affine.load %a[%i * 2, %j] : memref<21x21xf64>
        %8 = arith.mulf %7, %6 : f64
        affine.store %8, %a[%i * 2, %j] : memref<21x21xf64>
      }
    }
  }
  return
}
