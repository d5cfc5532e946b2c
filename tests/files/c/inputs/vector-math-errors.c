/* Measures the kernels of vector-math.c against the library's `long double` functions, and fails if one is further off than
   the manual says. An argument gives the number of rounds. */
#include <float.h>
#include <math.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { LENGTH = 256 };

#define FUNCTIONS(X) X(exp, 2) X(exp2, 2) X(log, 2) X(log2, 3) X(log10, 3) X(tanh, 3) X(erf, 2) X(sin, 3) X(cos, 3) X(pow, 2)
#define DECLARE(name, bound)                                  \
  void single_##name(const float *, const float *, float *); \
  void double_##name(const double *, const double *, double *);
FUNCTIONS(DECLARE)

#define ORACLE(name) \
  static long double exact_##name(long double x, long double y) { return (void)y, name##l(x); }
ORACLE(exp) ORACLE(exp2) ORACLE(log) ORACLE(log2) ORACLE(log10) ORACLE(tanh) ORACLE(erf) ORACLE(sin) ORACLE(cos)
#define exact_pow powl

static const struct function {
  const char *name;
  void (*on_singles)(const float *, const float *, float *);
  void (*on_doubles)(const double *, const double *, double *);
  long double (*exact)(long double, long double);
  double bound;
} functions[] = {
#define ROW(name, bound) {#name, single_##name, double_##name, exact_##name, bound},
    FUNCTIONS(ROW)};

static const double edges[] = {0, 0.5, 1, 2, 3, 1e-320, 1e-42, 88.7, 103.9, 709.7, 745, 1e5, 8388609, 4503599627370497, 1e30, INFINITY, NAN};
enum { EDGES = 2 * sizeof edges / sizeof *edges };

static double edge(int index) { return index % 2 ? -edges[index / 2] : edges[index / 2]; }

static uint64_t random_bits(void) {
  static uint64_t state = 1;
  state ^= state << 13;
  state ^= state >> 7;
  state ^= state << 17;
  return state;
}

/* Between -1 and 1. */
static double uniform(void) { return (int64_t)random_bits() * 0x1p-63; }

/* Any encoding, an ordinary size, a neighbour of 1, a whole number, or the float nearest to an axis of the circle. */
static double argument(int is_single) {
  uint64_t bits = random_bits();
  float any_single;
  double any_double;
  memcpy(&any_single, &bits, sizeof any_single);
  memcpy(&any_double, &bits, sizeof any_double);
  switch (random_bits() % 8) {
  case 0: return is_single ? any_single : any_double;
  case 1: return 1 + ldexp(uniform(), -(int)(bits % 30));
  case 2: return rint(40 * uniform());
  case 3: return rint(60000 * uniform()) * M_PI_2;
  default: return ldexp(uniform(), (int)(bits % 16) - 4);
  }
}

/* In units in the last place. Where the library gives a NaN, an infinity or an exact zero, nothing else will do. */
static double error(long double found, long double exact, int is_single) {
  long double rounded = is_single ? (float)exact : (double)exact;
  if (isnan(exact) || isnan(found)) return isnan(exact) && isnan(found) ? 0 : INFINITY;
  if (!signbit(found) != !signbit(exact)) return INFINITY;
  if (isinf(rounded) || exact == 0) return found == rounded ? 0 : INFINITY;
  int least_exponent = is_single ? FLT_MIN_EXP : DBL_MIN_EXP;
  int exponent = ilogbl(exact) + 1 < least_exponent ? least_exponent : ilogbl(exact) + 1;
  return ldexpl(fabsl(found - exact), (is_single ? FLT_MANT_DIG : DBL_MANT_DIG) - exponent);
}

/* The greatest error in one call. The first rounds take every pair of edge values. */
static double check(const struct function *function, int is_single, int round) {
  double x[LENGTH], y[LENGTH], out[LENGTH], worst = 0;
  float single_x[LENGTH], single_y[LENGTH], single_out[LENGTH];
  for (int i = 0; i < LENGTH; i++) {
    int pair = round * LENGTH + i;
    single_x[i] = x[i] = pair < EDGES * EDGES ? edge(pair % EDGES) : argument(is_single);
    single_y[i] = y[i] = pair < EDGES * EDGES ? edge(pair / EDGES) : argument(is_single);
  }
  function->on_singles(single_x, single_y, single_out);
  function->on_doubles(x, y, out);
  for (int i = 0; i < LENGTH; i++) {
    if (is_single) x[i] = single_x[i], y[i] = single_y[i], out[i] = single_out[i];
    double ulps = error(out[i], function->exact(x[i], y[i]), is_single);
    if (function->exact == exact_pow && !is_single && isfinite(ulps)) ulps -= fmin(fabs(y[i]), 2048) / 64;
    if (ulps > function->bound) {
      printf("%s(%a, %a) = %a in %s: %g ulp off\n", function->name, x[i], y[i], out[i], is_single ? "f32" : "f64", ulps);
      exit(1);
    }
    if (ulps > worst) worst = ulps;
  }
  return worst;
}

int main(int argc, char **argv) {
  int rounds = argc > 1 ? atoi(argv[1]) : 100;
  for (size_t index = 0; index < sizeof functions / sizeof *functions; index++) {
    double worst[2] = {0, 0};
    for (int round = 0; round < rounds; round++)
      for (int is_single = 0; is_single < 2; is_single++)
        worst[is_single] = fmax(worst[is_single], check(&functions[index], is_single, round));
    printf("%s: %.2f ulp in f32, %.2f in f64\n", functions[index].name, worst[1], worst[0]);
  }
  return 0;
}
