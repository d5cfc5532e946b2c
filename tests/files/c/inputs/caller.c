#include "check.h"

struct three { int sum; signed char halved; _Bool odd; } integers(int, signed char);
struct matrix { double *allocated, *aligned; long offset, sizes[2], strides[2]; };
double _mlir_ciface_smooth(struct matrix *);

int main(void) {
  for (int round = 0; round < 20; round++) {
    int first = next();
    struct three results = integers(first, next());
    printf("%d %d %d\n", results.sum, results.halved, results.odd);
  }
  double data[5][5];
  RANDOM(double, data);
  printf("%a\n", _mlir_ciface_smooth(&(struct matrix){data[0], data[0], 0, {5, 5}, {5, 1}}));
  SHOW(data);
}
