// Runs a kernel in a forked child, and counts the threads. The argument says what the parent does first.
#include <dlfcn.h>
#include <pthread.h>
#include <stdio.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#ifdef KERNEL
static double a[600][600];

double step(void) {
#pragma scop
  for (int i = 0; i < 600; i++)
    for (int j = 0; j < 600; j++) a[i][j] = i + j;
#pragma endscop
  return a[599][599];
}
#else
static double step(void) {
  double (*function)(void) = dlsym(dlopen("./kernel.so", RTLD_NOW), "step");
  return function();
}

static void report(const char *who) {
  double result = step();
  char line[100];
  int threads = 0;
  FILE *status = fopen("/proc/self/status", "r");
  while (fgets(line, sizeof line, status)) sscanf(line, "Threads: %d", &threads);
  printf("%s: %g on %d\n", who, result, threads);
  fflush(stdout);
}

static void *in_thread(void *unused) {
  report("new thread");
  return unused;
}

int main(int argc, char **argv) {
  if (!strcmp(argv[1], "kernel")) report("parent");
#pragma omp parallel if (!strcmp(argv[1], "openmp"))
  getpid();
  if (!fork()) {
    alarm(20);
    report("child");
    pthread_t thread;
    pthread_create(&thread, 0, in_thread, 0);
    pthread_join(thread, 0);
    _exit(0);
  }
  int status;
  wait(&status);
  return status != 0;
}
#endif
