// isl's elimination would take minutes on the dependences of this stencil, so it is not started.
// RUN: terrace cc -O3 --schedule isl-feautrier --remarks -c %S/inputs/cube.c 2>&1
// CHECK: loops left as they are: {{.*}}budget
