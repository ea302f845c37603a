/* Runs an exported kernel on OpenMP's threads, or on one without OpenMP. */
#ifndef SPTUNE_EXPORT_CPU_H
#define SPTUNE_EXPORT_CPU_H

#ifdef _OPENMP
#include <omp.h>
#endif

typedef void sptune_cpu_function(const uint64_t* arguments, int64_t task, int64_t tasks);

typedef struct {
  sptune_cpu_function* function;
  int64_t tasks;
} sptune_cpu_launch;

typedef struct {
  sptune_tables tables;
  uint64_t extensions;
  int threads, launch_count;
  const sptune_cpu_launch* launches;
} sptune_cpu_kernel;

typedef struct {
  char* graph;
} sptune_cpu_plan;

static inline const char* sptune_cpu_open(const sptune_cpu_kernel* kernel, sptune_cpu_plan* plan,
                                          const char* path) {
  const uint64_t missing = kernel->extensions & ~sptune_chip_extensions();
  plan->graph = NULL;
  if (missing != 0) return sptune_extensions[__builtin_ctzll(missing)].refusal;
  return sptune_read_graph(&kernel->tables, path, &plan->graph);
}

static inline void sptune_cpu_close(sptune_cpu_plan* plan) {
  free(plan->graph);
  plan->graph = NULL;
}

static inline void sptune_cpu_share(const sptune_cpu_launch* launch, int threads,
                                    const uint64_t* arguments, int64_t count) {
#ifdef _OPENMP
  if (launch->tasks > 1) {
    omp_sched_t kind;
    int chunk;
    omp_get_schedule(&kind, &chunk);
    omp_set_schedule(launch->tasks > threads ? omp_sched_dynamic : omp_sched_static, 1);
#pragma omp parallel for num_threads(threads) schedule(runtime)
    for (int64_t task = 0; task < launch->tasks; ++task) {
      launch->function(arguments + omp_get_thread_num() * count, task, launch->tasks);
    }
    omp_set_schedule(kind, chunk);
    return;
  }
#endif
  (void)threads, (void)count;
  for (int64_t task = 0; task < launch->tasks; ++task)
    launch->function(arguments, task, launch->tasks);
}

static inline const char* sptune_cpu_run(const sptune_cpu_kernel* kernel,
                                         const sptune_cpu_plan* plan, const void* const* operands) {
  const sptune_tables* tables = &kernel->tables;
  const int64_t count = tables->argument_count;
  if (plan->graph == NULL) return "the plan is not open";
  const char* failure = sptune_check_operands(tables, operands);
  if (failure != NULL) return failure;
  /* The workspace, and then the arguments of each thread. */
  const int64_t bytes = tables->workspace_bytes + (8 * count * kernel->threads / 64 + 1) * 64;
  uint64_t* memory = (uint64_t*)aligned_alloc(64, bytes);
  if (memory == NULL) return "there is no memory for the workspace";
  uint64_t* arguments = memory + tables->workspace_bytes / 8;
  for (int thread = 0; thread < kernel->threads; ++thread) {
    sptune_fill_arguments(tables, operands, (uintptr_t)plan->graph, (uintptr_t)memory, thread,
                          arguments + thread * count);
  }
  for (int k = 0; k < kernel->launch_count; ++k) {
    sptune_cpu_share(&kernel->launches[k], kernel->threads, arguments, count);
  }
  free(memory);
  return NULL;
}

#endif
