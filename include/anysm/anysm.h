/* anysm: ship a CUDA kernel once; run it on any SM. This is the C interface, and the whole ABI.
 *
 * Errors: a function that can fail returns a status, and anysm_last_error() says why. It leaves
 *   its outputs untouched then.
 * Threads: any function may be called from any thread at any time, except that a spec may not be
 *   changed, nor any handle destroyed, while another thread uses it.
 * Ownership: strings and data are copied before the call returns, except a package's data.
 * Structs: zero them, set `size` to their sizeof, and fill in what you need. They only grow.
 * Contexts: work happens in the context of the launch's stream, or else in the thread's current
 *   one. A thread with none gets the context that the module first used, or else GPU 0's primary
 *   context. The current context is the same after every call. */
#ifndef ANYSM_H
#define ANYSM_H

#include <anysm/status.h>
#include <stddef.h>
#include <stdint.h>

/* On Windows the DLL and the static library take the same declarations. */
#if defined(__GNUC__) && !defined(_WIN32)
#define ANYSM_API __attribute__((visibility("default")))
#else
#define ANYSM_API
#endif

#ifdef __cplusplus
extern "C" {
#endif

/* CUstream and cudaStream_t, and CUfunction, point to these. */
struct CUstream_st;
struct CUfunc_st;

typedef struct anysm_runtime anysm_runtime;
typedef struct anysm_spec anysm_spec;
typedef struct anysm_module anysm_module;
typedef struct anysm_kernel anysm_kernel;
typedef struct anysm_result anysm_result;

/* "major.minor.patch". */
ANYSM_API const char* anysm_version(void);
/* The stable name of a status, such as "no_driver". */
ANYSM_API const char* anysm_status_name(anysm_status status);
/* The message of this thread's last failed call; valid until its next one. */
ANYSM_API const char* anysm_last_error(void);
/* Its two parts: what went wrong, with the compiler's log if there is one; and one line that says
 * what to do, which may be empty. */
ANYSM_API const char* anysm_last_error_cause(void);
ANYSM_API const char* anysm_last_error_fix(void);

/* ---- Runtime: the cache, the compilers, the workers and the log ---- */

/* May be called from any thread, and from several at once, but never while anysm holds a lock. So
 * it may block, and may call anysm, except to destroy a handle or to wait for a module. */
typedef void (*anysm_log_callback)(void* user, anysm_log_level level, const char* message);

/* Overrides the environment variable of the same name, such as {"ANYSM_CACHE_DIR", "/var/cache"}.
 * An empty value overrides nothing. docs/settings.md lists them. */
typedef struct anysm_setting {
  const char* name;
  const char* value;
} anysm_setting;

typedef struct anysm_runtime_options {
  size_t size;
  const anysm_setting* settings;
  size_t setting_count;
  anysm_log_callback log; /* null: standard error */
  void* log_user;
  /* If set, gets `log_user` once the runtime and its modules are gone; not if creating it fails. */
  void (*log_release)(void* user);
} anysm_runtime_options;

typedef struct anysm_counters {
  size_t size;
  uint64_t hits;     /* cache entries used */
  uint64_t misses;   /* entries that no cache had */
  uint64_t compiles; /* units of code built, by a toolkit or by the driver */
} anysm_counters;

/* Touches neither the driver nor the disk. `options` may be null. */
ANYSM_API anysm_status anysm_runtime_create(const anysm_runtime_options* options,
                                            anysm_runtime** runtime);
/* Its modules stay usable, and may call the log callback, until they are destroyed too. */
ANYSM_API void anysm_runtime_destroy(anysm_runtime* runtime);
ANYSM_API anysm_status anysm_runtime_counters(const anysm_runtime* runtime,
                                              anysm_counters* counters);

/* ---- Spec: what a module is made of ---- */

typedef enum anysm_input_kind {
  ANYSM_INPUT_AUTO = 0, /* by the content, and then by the name's extension */
  ANYSM_INPUT_SOURCE = 1,
  ANYSM_INPUT_PTX = 2,
  ANYSM_INPUT_BINARY = 3 /* a cubin, a fatbin, LTO-IR or a package */
} anysm_input_kind;

/* What `anysm embed` and anysm_embed() make. `data` must outlive the modules loaded from it. */
typedef struct anysm_package {
  const void* data;
  size_t size;
} anysm_package;

typedef enum anysm_module_flags {
  /* Fail or fall back, rather than rewrite instructions that the GPU lacks. */
  ANYSM_NO_LOWERING = 1,
  /* The kernels do not need the independent thread scheduling of sm_70. */
  ANYSM_ASSUME_SAFE = 2,
  /* Optimise across linked inputs, where NVRTC and nvJitLink are installed. */
  ANYSM_LINK_TIME_OPTIMIZATION = 4,
  /* Run a package's PTX at once, and switch to its source when that has been compiled. */
  ANYSM_SPECIALIZE_LATER = 8
} anysm_module_flags;

/* `name` is for messages; if null, the first input's name is used. */
ANYSM_API anysm_status anysm_spec_create(const char* name, anysm_spec** spec);
/* What is added to either afterwards does not reach the other. */
ANYSM_API anysm_status anysm_spec_copy(const anysm_spec* spec, anysm_spec** copy);
ANYSM_API void anysm_spec_destroy(anysm_spec* spec);

/* Inputs are linked together. A file is read when the module is loaded. */
ANYSM_API anysm_status anysm_spec_add_file(anysm_spec* spec, const char* path);
ANYSM_API anysm_status anysm_spec_add_memory(anysm_spec* spec, anysm_input_kind kind,
                                             const char* name, const void* data, size_t size);
ANYSM_API anysm_status anysm_spec_add_package(anysm_spec* spec, anysm_package package);
/* The inputs that follow make the next variant; those before the first belong to every variant.
 * The first variant that runs as written is used, or else the first that can be lowered. `sms` is
 * like "70-", "-61", "50-61" or "90a". Either argument may be null. */
ANYSM_API anysm_status anysm_spec_add_variant(anysm_spec* spec, const char* name, const char* sms);

/* These apply to every input. A define is "NAME" or "NAME=VALUE"; an option is one of NVRTC's. */
ANYSM_API anysm_status anysm_spec_add_define(anysm_spec* spec, const char* define);
ANYSM_API anysm_status anysm_spec_add_option(anysm_spec* spec, const char* option);
ANYSM_API anysm_status anysm_spec_add_include_dir(anysm_spec* spec, const char* path);
ANYSM_API anysm_status anysm_spec_add_header(anysm_spec* spec, const char* name, const char* text,
                                             size_t size);
/* A kernel template to instantiate, such as "blur<float, 3>". Those listed are compiled together
 * and share the module's variables; any other is compiled on its own when it is looked up. */
ANYSM_API anysm_status anysm_spec_add_instantiation(anysm_spec* spec, const char* name);
/* Any of anysm_module_flags. */
ANYSM_API anysm_status anysm_spec_add_flags(anysm_spec* spec, uint32_t flags);

/* ---- Module ---- */

/* Reads the inputs and their headers. Compiling waits until something is looked up or preloaded. */
ANYSM_API anysm_status anysm_module_load(anysm_runtime* runtime, const anysm_spec* spec,
                                         anysm_module** module);
/* The same, for a spec of one package and nothing else. */
ANYSM_API anysm_status anysm_module_load_package(anysm_runtime* runtime, anysm_package package,
                                                 anysm_module** module);
/* Ends its kernels' handles too, and stops its compiles. Launches under way finish, and captured
 * graphs stay valid. */
ANYSM_API void anysm_module_destroy(anysm_module* module);

/* Starts to build and load these kernels, or all if `count` is 0, on worker threads. The context
 * must live until they are done. */
ANYSM_API anysm_status anysm_module_preload(anysm_module* module, const char* const* names,
                                            size_t count);
/* Whether all work in the background is done: preloads, and ANYSM_SPECIALIZE_LATER. Never waits. */
ANYSM_API int anysm_module_ready(const anysm_module* module);
/* Waits until it is ready. Reports the first failure in the background since the last wait. */
ANYSM_API anysm_status anysm_module_wait(anysm_module* module);

/* Reads the files again. If one changed, rebuilds the kernels that were looked up, switches their
 * handles to the new code, whose variables start afresh, and sets `*changed`. On failure the old
 * code stays, and the same failure is not reported twice. */
ANYSM_API anysm_status anysm_module_reload(anysm_module* module, int* changed);

/* The device address and size of a __device__ or __constant__ variable. `size` may be null. */
ANYSM_API anysm_status anysm_module_global(anysm_module* module, const char* name, void** address,
                                           size_t* size);

typedef struct anysm_parameter {
  size_t size;
  size_t alignment;
} anysm_parameter;

#define ANYSM_UNCHECKED ((size_t)-1)

/* Builds and loads a kernel, named as in C++ ("ns::blur<float>") or by its symbol, and checks its
 * parameters against these, unless `count` is ANYSM_UNCHECKED. The module owns the handle, which
 * works in every context and on every GPU. */
ANYSM_API anysm_status anysm_module_kernel(anysm_module* module, const char* name,
                                           const anysm_parameter* parameters, size_t count,
                                           anysm_kernel** kernel);

/* The same, and also checks each parameter's type against `types`, which are spelled as in C++:
 * "const float*", "unsigned int". A null, a pointer to void, and a name that anysm does not know,
 * such as a struct's, pass for any type of their size. A template gets the arguments that its name
 * lacks from these types, so that "saxpy" finds saxpy<float>. */
ANYSM_API anysm_status anysm_module_typed_kernel(anysm_module* module, const char* name,
                                                 const anysm_parameter* parameters,
                                                 const char* const* types, size_t count,
                                                 anysm_kernel** kernel);

/* ---- Kernel ---- */

typedef enum anysm_launch_flags {
  /* `extent` counts threads, and the grid is the smallest that covers them. A zero extent launches
   * nothing; a zero `block` is chosen to suit the kernel. */
  ANYSM_LAUNCH_COVER = 1,
  ANYSM_LAUNCH_COOPERATIVE = 2
} anysm_launch_flags;

typedef struct anysm_launch {
  size_t size;
  uint64_t extent[3]; /* the grid, in blocks; set all three */
  uint32_t block[3];
  uint32_t cluster[3];   /* in blocks; zero for none */
  uint32_t shared_bytes; /* dynamic; the opt-in above 48 KiB is made for you */
  uint32_t flags;        /* any of anysm_launch_flags */
  struct CUstream_st* stream;
} anysm_launch;

/* `arguments` points to each argument, as for cuLaunchKernel. */
ANYSM_API anysm_status anysm_kernel_launch(anysm_kernel* kernel, const anysm_launch* launch,
                                           void** arguments);
/* The CUfunction for the current context; valid while the module and that context live. */
ANYSM_API anysm_status anysm_kernel_function(anysm_kernel* kernel, struct CUfunc_st** function);

/* How a kernel got into the current context. The strings live as long as the module. */
typedef struct anysm_report {
  size_t size;
  const char* origin;   /* "compiled", "cache", "read-only", "remote" or "driver" (its PTX JIT) */
  const char* verdict;  /* "native", "lowered" or "fallback" */
  const char* variant;  /* the chosen one's name */
  const char* input;    /* "source", "ptx", "cubin", "linked" or "lto" (linked and optimised) */
  const char* compiler; /* "NVRTC 13.0" */
  const char* rules;    /* the lowering rules that it needed, with commas between them */
  const char* miss;     /* what changed since the last build of this module, if it was compiled */
  int sm;               /* the GPU's, such as 90 */
  int cuda_arch;        /* the __CUDA_ARCH__ that it was built with, such as 700 */
  int registers;
  int max_block_size;
  int static_shared_bytes;
  int local_bytes;
  int spill_bytes; /* stores; -1 if the compiler did not say */
  double cache_seconds;
  double compile_seconds;  /* source to PTX or to machine code */
  double assemble_seconds; /* cutting, lowering, assembling and linking */
  double load_seconds;     /* the driver's, for the kernel and the code loaded with it */
} anysm_report;

ANYSM_API anysm_status anysm_kernel_report(anysm_kernel* kernel, anysm_report* report);

/* ---- Tuning: the fastest values for a kernel's defines on the current GPU ---- */

typedef struct anysm_tunable {
  const char* name;
  const char* const* values; /* the first is the default */
  size_t value_count;
} anysm_tunable;

/* Device memory that a trial may write. It has its old contents again after each trial. */
typedef struct anysm_buffer {
  void* address;
  size_t size;
  /* For an output, the type of its elements, such as "float". Null for scratch memory, which is
   * not compared. */
  const char* type;
} anysm_buffer;

/* In the callbacks and the result, `chosen` has the index of the value of each define. */
typedef struct anysm_tuning {
  size_t size;
  const anysm_tunable* defines;
  size_t define_count;
  /* Launches the kernel of `module` once, and keeps no handle. If null, nothing is measured. */
  anysm_status (*run)(void* user, anysm_module* module, const size_t* chosen);
  /* Whether these values go together. If null, all do. */
  int (*allows)(void* user, const size_t* chosen);
  void* user;
  const anysm_buffer* buffers;
  size_t buffer_count;
  const char* problem_size; /* any label, such as "1920x1080"; may be null */
  const char* file;         /* that choices are read from and added to; may be null */
  double tolerance;         /* for outputs of real numbers; 0 for one that suits their type */
  int again;                /* measures even if a choice is stored */
} anysm_tuning;

/* Chooses, and loads the module with that choice. `chosen` has room for `define_count` indices.
 * `origin`, unless it is null, gets "measured", "stored", "nearest" (another GPU's) or "default".
 * If `run` fails for another cause than a candidate that does not build or fit, so does this, with
 * the same status. */
ANYSM_API anysm_status anysm_tune(anysm_runtime* runtime, const anysm_spec* spec,
                                  const char* kernel, const anysm_tuning* tuning,
                                  anysm_module** module, size_t* chosen, const char** origin);

/* ---- Building for a GPU that you name. None of this needs a GPU or a driver. ---- */

typedef struct anysm_target {
  size_t size;
  const char* sm;     /* "sm_86", "86" or "8.6" */
  const char* driver; /* "535.183", or its CUDA release, "12.2"; null for any */
} anysm_target;

/* Builds as a launch on that GPU would, through the same cache. The result's code is one cubin with
 * all the kernels. It fails if one of them cannot run there. */
ANYSM_API anysm_status anysm_compile(anysm_runtime* runtime, const anysm_spec* spec,
                                     const anysm_target* target, anysm_result** result);
/* The same, but the code is PTX that the GPU and its driver take, and no cache is used. The variant
 * must have one input. */
ANYSM_API anysm_status anysm_lower(anysm_runtime* runtime, const anysm_spec* spec,
                                   const anysm_target* target, anysm_result** result);
/* Says how the module would run there, and writes to no cache. The result has no code. A module
 * that cannot run is a result too, with the verdict "unsupported". */
ANYSM_API anysm_status anysm_check(anysm_runtime* runtime, const anysm_spec* spec,
                                   const anysm_target* target, anysm_result** result);
/* Fills the cache with entries that serve any such machine, even one with no compiler. It fails
 * unless all of the module is then stored as cubins. */
ANYSM_API anysm_status anysm_warm(anysm_runtime* runtime, const anysm_spec* spec,
                                  const anysm_target* target);

/* The strings and the code that a result hands out live until this. No string is ever null. */
ANYSM_API void anysm_result_destroy(anysm_result* result);

typedef struct anysm_result_info {
  size_t size;
  const char* verdict;  /* "native", "lowered", "fallback" or "unsupported" */
  const char* reason;   /* what was lowered or passed over, or why it cannot run */
  const char* fix;      /* if it cannot run */
  const char* variant;  /* the chosen one's name */
  const char* compiler; /* "NVRTC 13.0"; empty if no compiler has seen the final code */
  const char* log;      /* the compilers' warnings, also when the code came from a cache */
  const void* code;     /* followed by a NUL, which `code_size` does not count */
  size_t code_size;
  size_t kernel_count;
  size_t variable_count;
  anysm_status status;  /* the error that the module would fail with there, or ANYSM_OK */
  int cuda_arch;        /* the __CUDA_ARCH__ that it was built with */
  int cached;           /* nothing had to be compiled */
  int needs_driver_jit; /* the driver would have to compile PTX, or to link */
} anysm_result_info;

typedef struct anysm_kernel_info {
  size_t size;
  const char* name; /* as in C++: "ns::blur<float>" */
  const char* symbol;
  const char* refusal; /* why it cannot run there; empty if it can */
  size_t parameter_count;
} anysm_kernel_info;

typedef struct anysm_parameter_info {
  size_t size;
  const char* name; /* only PTX that people wrote has one */
  /* As in C++, such as "float const*". Of an extern "C" kernel that did not come from source, only
   * "float" and "double" can be told; any other type is empty. */
  const char* type;
  size_t bytes;
} anysm_parameter_info;

typedef struct anysm_variable_info {
  size_t size;
  const char* name;
  const char* symbol;
  size_t bytes; /* 0 if it came from a cache that release 0.1 filled */
} anysm_variable_info;

ANYSM_API anysm_status anysm_result_describe(const anysm_result* result, anysm_result_info* info);
/* Each index counts from 0, and must be below its count. */
ANYSM_API anysm_status anysm_result_kernel(const anysm_result* result, size_t kernel,
                                           anysm_kernel_info* info);
ANYSM_API anysm_status anysm_result_parameter(const anysm_result* result, size_t kernel,
                                              size_t parameter, anysm_parameter_info* info);
ANYSM_API anysm_status anysm_result_variable(const anysm_result* result, size_t variable,
                                             anysm_variable_info* info);

#ifdef __cplusplus
}
#endif

#endif
