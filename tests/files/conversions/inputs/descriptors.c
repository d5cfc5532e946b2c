#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>

typedef struct {
  double *allocated, *aligned;
  intptr_t offset, sizes[2], strides[2];
} Matrix;

typedef struct {
  float *allocated, *aligned;
  intptr_t offset, size, stride;
} Vector;

typedef struct {
  intptr_t rank;
  void *descriptor;
} Unranked;

typedef struct {
  int32_t status;
  Vector values;
} Made;

void _mlir_ciface_scale(Matrix *m, double factor);
void _mlir_ciface_make(Made *result, intptr_t n);
float _mlir_ciface_call_back(Vector *m);
double corner(double *allocated, double *aligned, intptr_t offset, intptr_t rows, intptr_t columns,
              intptr_t row_stride, intptr_t column_stride);

void _mlir_ciface_show(Unranked *m) {
  Vector *v = m->descriptor;
  printf("shown: rank %d, size %d, first %g\n", (int)m->rank, (int)v->size, v->aligned[v->offset]);
}

void _mlir_ciface_lend(Vector *result) {
  static float data[] = {1.5f, 2.5f};
  *result = (Vector){data, data, 0, 2, 1};
}

int main(void) {
  double data[9] = {1, 2, 3, 4, 5, 6, 7, 8, 9};
  Matrix column = {data, data, 4, {2, 1}, {3, 1}};
  _mlir_ciface_scale(&column, 10);
  printf("scaled:");
  for (int i = 0; i < 9; i++) printf(" %g", data[i]);
  printf("\ncorner: %g\n", corner(data, data, 0, 3, 3, 3, 1));

  Made made;
  _mlir_ciface_make(&made, 3);
  printf("made: status %d, %d values, the last %g\n", made.status, (int)made.values.size, made.values.aligned[2]);
  printf("from C: %g\n", _mlir_ciface_call_back(&made.values));
  free(made.values.allocated);
}
