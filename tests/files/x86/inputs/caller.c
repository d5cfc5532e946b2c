/* The C side of link.mlir. */
#include <assert.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>

struct packed { int8_t a; float b, c, d; };
struct large { int16_t a; double b; int64_t c; };
struct row { float *allocated, *aligned; int64_t offset, size, stride; };

extern int64_t counter;
int32_t from_c = 2;

double forward(int8_t, int16_t, int32_t, int64_t, bool, int64_t, int64_t, int8_t, float, double);
struct packed packed(int8_t, float, float);
struct large through(struct large (*)(int64_t), int64_t);
int64_t count(void);
double half_cosine(double);
int32_t days(int32_t);
float last_reversed(float *allocated, float *aligned, int64_t offset, int64_t size, int64_t stride);
float _mlir_ciface_last_reversed(struct row *);
void require(bool);

double weigh(int8_t a, int16_t b, int32_t c, int64_t d, bool e, int64_t f, int64_t g, int8_t h, float x0, double x1,
             double x2, double x3, double x4, double x5, double x6, double x7, float x8) {
  assert((uintptr_t)__builtin_frame_address(0) % 16 == 0);
  assert(a == -8 && b == -2 && c == 3 && d == 7 && e && f == 6 && g == 4 && h == -1);
  return x0 + x1 + x2 + x3 + x4 + x5 + x6 + x7 + 100 * x8;
}

static struct large callback(int64_t x) { return (struct large){-5, 0.25, 10 * x}; }

int main(int argc, char **argv) {
  require(argc == 1);
  assert(forward(-1, -2, 3, 4, true, 6, 7, -8, 0.5f, 2.0) == 64.5);

  struct packed p = packed(-3, 1.5f, 2.5f);
  assert(p.a == -3 && p.b == 1.5f && p.c == 2.5f && p.d == 1.5f);
  struct large l = through(callback, 7);
  assert(l.a == -5 && l.b == 0.25 && l.c == 77);

  assert(count() == 42 && counter == 42);
  assert(half_cosine(0) == 0.5);
  int32_t year = 0;
  for (int32_t month = 1; month <= 12; month++) year += days(month);
  assert(year == 365 && days(-1) == 31);

  static float values[5000];
  values[4999] = 9;
  assert(last_reversed(values, values, 0, 5000, 1) == 9);
  assert(_mlir_ciface_last_reversed(&(struct row){values, values, 0, 5000, 1}) == 9);
  puts("all agree");
}
