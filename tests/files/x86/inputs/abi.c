/* The other side of abi.mlir. It declares narrow integers as `int`, to see the whole register. */
#include <stdint.h>
#include <stdio.h>

#define DESCRIPTOR(pointer) {pointer, pointer, 0, 2, 1}
typedef struct { void *allocated, *aligned; intptr_t offset, size, stride; } Descriptor;

void take(int zero8, int sign8, int zero16, int sign1, int a, int b, int on_stack) {
  printf("take %d %d %d %d %d %d %d\n", zero8, sign8, zero16, sign1, a, b, on_stack);
}
void _mlir_ciface_show(Descriptor *m, int byte) { printf("show %ld %d\n", (long)m->size, byte); }
void take_one(int byte) { printf("take_one %d\n", byte); }
long *second_half(long *m, int byte) { return m + 2 + (byte != 200); }
int replaced(void) { return 2; }
int local(void) { return 20; }

void calls(void (*)(int)), print_floats(const char *);
int low_byte(int), _mlir_ciface_low_byte(int), _mlir_ciface_hidden(int), exported(void), sum_of_linked(void);
long pick(long *, long);
float _mlir_ciface_padded(Descriptor *);
void _mlir_ciface_bits(Descriptor *, Descriptor *), _mlir_ciface_rows(Descriptor *);

int main(void) {
  calls(take_one);
  printf("results %d %d\n", low_byte(0x1c8), _mlir_ciface_low_byte(0x1c8));
  printf("linked %d %d %d\n", _mlir_ciface_hidden(4), exported(), sum_of_linked());
  long numbers[4] = {10, 11, 12, 13};
  printf("pick %ld\n", pick(numbers, 1));
  print_floats("floats %g %g\n");

  _Alignas(16) float floats[16] = {0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15};
  printf("padded %g\n", _mlir_ciface_padded(&(Descriptor)DESCRIPTOR(floats)));
  _mlir_ciface_rows(&(Descriptor)DESCRIPTOR(floats));
  printf("rows %g %g %g %g\n", floats[0], floats[2], floats[4], floats[6]);
  uint8_t flags[2] = {0, 0x35};
  _Alignas(16) uint8_t wide[32] = {[16] = 1, 2, 3, 4, 5, 6, 0xff, 0xff, 9};
  _mlir_ciface_bits(&(Descriptor)DESCRIPTOR(flags), &(Descriptor)DESCRIPTOR(wide));
  printf("bits %x %x %x %x %x\n", flags[0], wide[0], wide[3], wide[7], wide[8]);
}
