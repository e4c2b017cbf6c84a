/* What every consumer does with its embedded module, in C and in C++. */
#ifndef LAUNCH_H
#define LAUNCH_H

#include <anysm/anysm.h>
#include <stdio.h>
#include <string.h>

#ifdef _WIN32
#include <windows.h>
#define OPEN_DRIVER() LoadLibraryA("nvcuda.dll")
#define FIND_FUNCTION(driver, name) GetProcAddress((HMODULE)(driver), name)
typedef FARPROC FunctionAddress;
#else
#include <dlfcn.h>
#define OPEN_DRIVER() dlopen("libcuda.so.1", RTLD_NOW)
#define FIND_FUNCTION dlsym
typedef void* FunctionAddress;
#endif

typedef struct Gpu {
  int* memory; /* null without a GPU */
  int (*synchronize)(void);
} Gpu;

static inline void bind_driver(void* driver, const char* name, void* function) {
  FunctionAddress address = FIND_FUNCTION(driver, name);
  memcpy(function, &address, sizeof address);
}

/* A host has its own context and memory. This one gets them from the driver, if there is one. */
static inline Gpu open_gpu(void) {
  Gpu gpu = {NULL, NULL};
  int (*init)(unsigned);
  int (*retain)(void**, int);
  int (*make_current)(void*);
  int (*allocate)(int**, size_t);
  void* context = NULL;
  void* driver = OPEN_DRIVER();
  if (driver == NULL) return gpu;
  bind_driver(driver, "cuInit", &init);
  bind_driver(driver, "cuDevicePrimaryCtxRetain", &retain);
  bind_driver(driver, "cuCtxSetCurrent", &make_current);
  bind_driver(driver, "cuMemAllocHost_v2", &allocate);
  bind_driver(driver, "cuCtxSynchronize", &gpu.synchronize);
  if (allocate != NULL && init(0) == 0 && retain(&context, 0) == 0 && make_current(context) == 0) {
    allocate(&gpu.memory, sizeof(int));
  }
  return gpu;
}

/* Prints "answer 42" where there is a GPU, or else how far it got. Returns an exit status. */
static inline int launch_answer(anysm_package package) {
  Gpu gpu = open_gpu();
  anysm_runtime* runtime = NULL;
  anysm_module* module = NULL;
  anysm_kernel* kernel = NULL;
  void* arguments[] = {&gpu.memory};
  anysm_launch launch = {sizeof launch, {1, 1, 1}, {1, 1, 1}, {0, 0, 0}, 0, 0, NULL};
  anysm_status status = anysm_runtime_create(NULL, &runtime);
  if (!status) status = anysm_module_load_package(runtime, package, &module);
  if (!status)
    status = anysm_module_kernel(module, "answer<4, int>", NULL, ANYSM_UNCHECKED, &kernel);
  if (!status && gpu.memory != NULL) status = anysm_kernel_launch(kernel, &launch, arguments);

  if (status == ANYSM_ERROR_NO_DRIVER || status == ANYSM_ERROR_STUB_DRIVER ||
      status == ANYSM_ERROR_NO_GPU) {
    puts("no GPU");
    status = ANYSM_OK;
  } else if (status) {
    puts(anysm_last_error());
  } else if (gpu.memory == NULL) {
    puts("kernel loaded");
  } else {
    printf("answer %d\n", gpu.synchronize() == 0 ? *gpu.memory : -1);
  }
  anysm_module_destroy(module);
  anysm_runtime_destroy(runtime);
  return status != ANYSM_OK;
}

#endif
