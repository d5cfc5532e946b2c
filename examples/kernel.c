/* A matrix product in a region that Terrace takes. The rest of the file goes to the system's compiler. */
#include <stdio.h>

#ifndef N
#define N 300
#endif
static double A[N][N], B[N][N], C[N][N];

int main(void) {
    for (int i = 0; i < N; i++)
        for (int j = 0; j < N; j++) {
            A[i][j] = (i + 2 * j) % 7;
            B[i][j] = (3 * i + j) % 5;
        }
#pragma scop
    for (int i = 0; i < N; i++)
        for (int j = 0; j < N; j++)
            for (int k = 0; k < N; k++)
                C[i][j] += A[i][k] * B[k][j];
#pragma endscop
    double trace = 0;
    for (int i = 0; i < N; i++) trace += C[i][i];
    printf("trace %.0f\n", trace);
}
