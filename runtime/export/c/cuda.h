/* Runs an exported kernel on a GPU, through the driver alone, which it opens at run time. */
#ifndef SPTUNE_EXPORT_CUDA_H
#define SPTUNE_EXPORT_CUDA_H

#include <dlfcn.h>

typedef struct {
  const char* entry;
  unsigned grid[3], block[3];
} sptune_cuda_launch;

typedef struct {
  sptune_tables tables;
  /* Where the graph's file holds the code for aligned operands, and that for any others. The arrays
     come before both. */
  int64_t images[2];
  int alignment, launch_count;
  const sptune_cuda_launch* launches;
} sptune_cuda_kernel;

/* Contexts, modules, functions and streams are `void*`. Each function gives 0 on success. */
typedef struct {
  int (*error_string)(int, const char**);
  int (*init)(unsigned);
  int (*device)(int*, int);
  int (*retain_context)(void**, int);
  int (*push_context)(void*);
  int (*pop_context)(void**);
  int (*synchronize)(void);
  int (*allocate)(uint64_t*, size_t);
  int (*release)(uint64_t);
  int (*upload)(uint64_t, const void*, size_t);
  int (*allocate_on_stream)(uint64_t*, size_t, void*);
  int (*release_on_stream)(uint64_t, void*);
  int (*load_module)(void**, const void*, unsigned, void*, void*);
  int (*module_function)(void**, void*, const char*);
  int (*unload_module)(void*);
  int (*launch)(void*, unsigned, unsigned, unsigned, unsigned, unsigned, unsigned, unsigned, void*,
                void**, void**);
} sptune_cuda_driver;

typedef struct {
  sptune_cuda_driver driver;
  void* context;
  void* modules[2];
  uint64_t graph;
} sptune_cuda_plan;

static inline const char* sptune_cuda_find_driver(sptune_cuda_driver* driver) {
  /* In the order of the members. */
  static const char* const symbols[] = {"cuGetErrorString",    "cuInit",
                                        "cuDeviceGet",         "cuDevicePrimaryCtxRetain",
                                        "cuCtxPushCurrent_v2", "cuCtxPopCurrent_v2",
                                        "cuCtxSynchronize",    "cuMemAlloc_v2",
                                        "cuMemFree_v2",        "cuMemcpyHtoD_v2",
                                        "cuMemAllocAsync",     "cuMemFreeAsync",
                                        "cuModuleLoadDataEx",  "cuModuleGetFunction",
                                        "cuModuleUnload",      "cuLaunchKernel"};
  void* library = dlopen("libcuda.so.1", RTLD_NOW);
  if (library == NULL) return "there is no CUDA driver: libcuda.so.1 cannot be opened";
  for (size_t k = 0; k < sizeof symbols / sizeof *symbols; ++k) {
    void* function = dlsym(library, symbols[k]);
    if (function == NULL) return "the CUDA driver is too old";
    memcpy((char*)driver + k * sizeof function, &function, sizeof function);
  }
  return NULL;
}

static inline const char* sptune_cuda_message(const sptune_cuda_driver* driver, int result) {
  const char* message = NULL;
  if (result == 0) return NULL;
  return driver->error_string(result, &message) == 0 ? message : "the CUDA driver failed";
}

static inline void sptune_cuda_close(sptune_cuda_plan* plan) {
  const sptune_cuda_driver* driver = &plan->driver;
  if (plan->context != NULL && driver->push_context(plan->context) == 0) {
    driver->synchronize();
    for (int k = 0; k < 2; ++k) {
      if (plan->modules[k] != NULL) driver->unload_module(plan->modules[k]);
    }
    if (plan->graph != 0) driver->release(plan->graph);
    driver->pop_context(&plan->context);
  }
  memset(plan, 0, sizeof *plan);
}

static inline int sptune_cuda_load(const sptune_cuda_kernel* kernel, sptune_cuda_plan* plan,
                                   const char* file, int ordinal) {
  const sptune_cuda_driver* driver = &plan->driver;
  int device = 0;
  void* popped = NULL;
  int result = driver->init(0);
  if (result == 0) result = driver->device(&device, ordinal);
  if (result == 0) result = driver->retain_context(&plan->context, device);
  if (result == 0) result = driver->push_context(plan->context);
  if (result != 0) return result;
  result = driver->allocate(&plan->graph, kernel->images[0]);
  if (result == 0) result = driver->upload(plan->graph, file, kernel->images[0]);
  /* The copy may still be on its way, and the caller's stream need not wait for it. */
  if (result == 0) result = driver->synchronize();
  for (int k = 0; k < 2 && result == 0; ++k) {
    result = driver->load_module(&plan->modules[k], file + kernel->images[k], 0, NULL, NULL);
  }
  driver->pop_context(&popped);
  return result;
}

static inline const char* sptune_cuda_open(const sptune_cuda_kernel* kernel, sptune_cuda_plan* plan,
                                           const char* path, int ordinal) {
  char* file = NULL;
  memset(plan, 0, sizeof *plan);
  const char* failure = sptune_cuda_find_driver(&plan->driver);
  if (failure == NULL) failure = sptune_read_graph(&kernel->tables, path, &file);
  if (failure == NULL) {
    failure = sptune_cuda_message(&plan->driver, sptune_cuda_load(kernel, plan, file, ordinal));
  }
  free(file);
  if (failure != NULL) sptune_cuda_close(plan);
  return failure;
}

/* `arguments` and `places` each have room for all of the kernel's arguments. */
static inline const char* sptune_cuda_run(const sptune_cuda_kernel* kernel,
                                          const sptune_cuda_plan* plan, const void* const* operands,
                                          void* stream, uint64_t* arguments, void** places) {
  const sptune_tables* tables = &kernel->tables;
  const sptune_cuda_driver* driver = &plan->driver;
  if (plan->context == NULL) return "the plan is not open";
  const char* failure = sptune_check_operands(tables, operands);
  if (failure != NULL) return failure;
  uintptr_t address_bits = 0;
  for (int k = 0; k < tables->operand_count; ++k) address_bits |= (uintptr_t)operands[k];
  void* module = plan->modules[address_bits % kernel->alignment != 0];

  int result = driver->push_context(plan->context);
  if (result != 0) return sptune_cuda_message(driver, result);
  uint64_t workspace = 0;
  if (tables->workspace_bytes > 0) {
    result = driver->allocate_on_stream(&workspace, tables->workspace_bytes, stream);
  }
  sptune_fill_arguments(tables, operands, plan->graph, workspace, 0, arguments);
  for (int k = 0; k < tables->argument_count; ++k) places[k] = &arguments[k];
  for (int k = 0; k < kernel->launch_count && result == 0; ++k) {
    const sptune_cuda_launch* launch = &kernel->launches[k];
    const unsigned *grid = launch->grid, *block = launch->block;
    void* function = NULL;
    result = driver->module_function(&function, module, launch->entry);
    if (result != 0) break;
    result = driver->launch(function, grid[0], grid[1], grid[2], block[0], block[1], block[2], 0,
                            stream, places, NULL);
  }
  void* popped = NULL;
  if (workspace != 0) driver->release_on_stream(workspace, stream);
  driver->pop_context(&popped);
  return sptune_cuda_message(driver, result);
}

#endif
