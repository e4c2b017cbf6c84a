/* The native half of the wheel. It knows nothing of Python, PyTorch or CUDA: it gets addresses and
 * a stream. Each function returns null, or a message that lasts until this thread's next failure.
 */
#include <anysm/anysm.h>

#include "linear.h"
#include "scatter.h"

enum { kTile = 16, kWarp = 32, kScatterBlock = 256 };

/* As in kernels/linear.h. */
typedef struct Layer {
  const void *x, *w, *bias;
  void* y;
  int inputs, outputs;
} Layer;

/* They last as long as the process. */
static anysm_module* linear;
static anysm_module* scatter;

static const char* message_of(anysm_status status) { return status ? anysm_last_error() : NULL; }

/* The first call for a GPU builds the kernel, or finds it in the cache. */
static const char* launch(anysm_module* module, const char* name, const anysm_launch* shape,
                          void** arguments) {
  anysm_kernel* kernel = NULL;
  anysm_status status = anysm_module_kernel(module, name, NULL, ANYSM_UNCHECKED, &kernel);
  if (!status) status = anysm_kernel_launch(kernel, shape, arguments);
  return message_of(status);
}

/* Call it once, first. It compiles nothing, and does not start the driver. */
const char* tiny_start(anysm_log_callback log) {
  const anysm_runtime_options options = {.size = sizeof options, .log = log};
  anysm_runtime* runtime = NULL;
  anysm_status status = anysm_runtime_create(&options, &runtime);
  if (!status) status = anysm_module_load_package(runtime, kernels_linear, &linear);
  if (!status) status = anysm_module_load_package(runtime, kernels_scatter, &scatter);
  anysm_runtime_destroy(runtime);
  return message_of(status);
}

const char* tiny_linear_relu(struct CUstream_st* stream, const void* x, const void* w,
                             const void* bias, void* y, int64_t rows, int inputs, int outputs) {
  Layer layer = {x, w, bias, y, inputs, outputs};
  const anysm_launch shape = {.size = sizeof shape,
                              .extent = {rows / kTile * kWarp, outputs / kTile, 1},
                              .block = {kWarp, 1, 1},
                              .flags = ANYSM_LAUNCH_COVER,
                              .stream = stream};
  return launch(linear, "linear_relu", &shape, (void*[]){&layer});
}

const char* tiny_scatter_add(struct CUstream_st* stream, const int64_t* index, const float* rows,
                             float* sums, int64_t count, int width, int table_rows) {
  const anysm_launch shape = {.size = sizeof shape,
                              .extent = {count, 1, 1},
                              .block = {kScatterBlock, 1, 1},
                              .flags = ANYSM_LAUNCH_COVER,
                              .stream = stream};
  void* arguments[] = {&index, &rows, &sums, &count, &width, &table_rows};
  return launch(scatter, "scatter_add", &shape, arguments);
}
