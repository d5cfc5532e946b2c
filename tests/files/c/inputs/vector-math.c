/* Each approximated function on an array of each format. The length is a whole number of any vector. */
#include <math.h>

#define KERNEL(name, type, call)                                                    \
  void name(const type *restrict x, const type *restrict y, type *restrict out) {  \
    _Pragma("scop")                                                                 \
    for (int i = 0; i < 256; i++) out[i] = call;                                    \
    _Pragma("endscop")                                                              \
  }

KERNEL(single_exp, float, expf(x[i]))
KERNEL(double_exp, double, exp(x[i]))
KERNEL(single_exp2, float, exp2f(x[i]))
KERNEL(double_exp2, double, exp2(x[i]))
KERNEL(single_log, float, logf(x[i]))
KERNEL(double_log, double, log(x[i]))
KERNEL(single_log2, float, log2f(x[i]))
KERNEL(double_log2, double, log2(x[i]))
KERNEL(single_log10, float, log10f(x[i]))
KERNEL(double_log10, double, log10(x[i]))
KERNEL(single_tanh, float, tanhf(x[i]))
KERNEL(double_tanh, double, tanh(x[i]))
KERNEL(single_erf, float, erff(x[i]))
KERNEL(double_erf, double, erf(x[i]))
KERNEL(single_sin, float, sinf(x[i]))
KERNEL(double_sin, double, sin(x[i]))
KERNEL(single_cos, float, cosf(x[i]))
KERNEL(double_cos, double, cos(x[i]))
KERNEL(single_pow, float, powf(x[i], y[i]))
KERNEL(double_pow, double, pow(x[i], y[i]))
