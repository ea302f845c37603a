/* Runs an exported SpMM on ones:
 *
 *   sptune export spmm graph.mtx --dim F=128 -o out
 *   cc -O2 -fopenmp -Iout main.c out/spmm.o -lm && ./a.out out/spmm.graph
 */
#include <stdio.h>
#include <stdlib.h>

#include "spmm.h"

int main(int argc, char** argv) {
  float* x = malloc(spmm_X_size * sizeof *x);
  float* y = malloc(spmm_Y_size * sizeof *y);
  if (x == NULL || y == NULL) return 1;
  for (int64_t k = 0; k < spmm_X_size; ++k) x[k] = 1;

  spmm_plan plan;
  const char* failure = spmm_open(&plan, argc > 1 ? argv[1] : "spmm.graph");
  if (failure == NULL) failure = spmm_run(&plan, x, y);
  if (failure == NULL) {
    printf("y[0] = %g\n", y[0]);
  } else {
    fprintf(stderr, "%s\n", failure);
  }
  spmm_close(&plan);
  free(x);
  free(y);
  return failure != NULL;
}
