/* C23's declarations, each of which hides a variable of another type. */
#include <stdio.h>

double a[2] = {1.5, 2.5}, t = 100;
enum : unsigned { FIRST = 1 };

void inferred(void) {
  auto t = 0.5;
#pragma scop
  a[0] += t;
#pragma endscop
#pragma scop
  for (int i = 0; i < 2; i++) { auto u = a[i]; a[i] = u * 2; }
#pragma endscop
}

void precise_width(void) {
  unsigned _BitInt(3) t = 7;
#pragma scop
  a[0] += ++t;
#pragma endscop
}

void fixed_type(void) {
#pragma scop
  a[1] += FIRST - 2 < 0;
#pragma endscop
}

void understood(void) {
  constexpr float t = 0.1f;
  alignas(16) bool flag = a[0];
#pragma scop
  for (auto int i = 0; i < 2; i++) { bool b = a[i]; a[i] += t + flag + b + true + sizeof(false) + 1'000; }
#pragma endscop
}

int main(void) {
  inferred(), precise_width(), fixed_type(), understood();
  printf("%a %a\n", a[0], a[1]);
}
