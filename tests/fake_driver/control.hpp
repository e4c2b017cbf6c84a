#pragma once

#include <array>
#include <cstdint>
#include <functional>
#include <string>
#include <vector>

struct CUctx_st;
struct CUstream_st;

// A libcuda.so.1 for tests. It accepts and refuses what the real driver would, and keeps count, but
// runs no kernel. Device memory is host memory. Everything here is thread-safe.
//
// A test program links the target anysm_fake_driver and calls these functions. A child process gets
// LD_LIBRARY_PATH=<build>/lib/fake_driver and ANYSM_FAKE_DRIVER=<describe(machine)>.
#pragma GCC visibility push(default)
namespace anysm::fake {

struct Gpu {
  std::string name = "Fake H100";
  int sm = 90;
};

struct Machine {
  std::vector<Gpu> gpus = {Gpu{}};
  int driver = 13000;  // as cuDriverGetVersion has it; newer entry points are hidden from dlsym
  int init_error = 0;  // such as 34 (the stub), 100, 803 or 804
  int jit_error = 0;   // 221 or 223: all PTX is refused
  /// A kernel sets the byte that its first argument points to, and is the quicker the wider its
  /// block.
  bool scribbles = false;
};

/// Such as "driver=12020;init=0;jit=0;gpu=61 GeForce GTX 1080 Ti". Every part is optional.
std::string describe(const Machine& machine);
/// Forgets everything, and becomes this machine. cuda::Driver::get() keeps the version and the
/// entry points that it saw first, so test another driver version in a process of its own.
void reset(const Machine& machine = {});

/// Makes the `nth` call from now, counted from 1, of an exported function fail. With an empty name,
/// calls of all functions but cuGetErrorName and cuGetErrorString count. It fails once.
void fail_call(const std::string& function, int nth, int result);
/// Whether the failure that was asked for is still to come.
bool failure_pending();
/// How often an exported function was called; all of them, for an empty name.
int calls(const std::string& function = {});
/// For calls(): those in which the real driver would read a context that it has freed.
inline constexpr const char* kIdOfDestroyedContext = "cuCtxGetId of a destroyed context";
/// Whether this thread is inside the driver. It neither locks nor allocates.
bool is_in_call();

/// Takes the lowest free address, as an allocator would, and does not become current.
CUctx_st* create_context(int gpu);
/// Its modules, streams and memory go with it.
void destroy_context(CUctx_st* context);
/// As cudaDeviceReset and a later use do: the same address, a new id, and nothing in it.
void reset_primary_context(int gpu);
/// Replaces the top of this thread's stack; null pops it.
void set_current(CUctx_st* context);
CUctx_st* current_context();
CUstream_st* create_stream(CUctx_st* context);

/// In global mode: meanwhile, a thread that allocates or frees memory or unloads code without the
/// relaxed mode gets error 900 and spoils the capture.
void begin_capture(CUstream_st* stream);
/// False if the capture was spoiled.
bool end_capture(CUstream_st* stream);

struct Live {
  int contexts = 0;
  int modules = 0;  // not counting those of libraries
  int libraries = 0;
  int allocations = 0;
  int links = 0;
  bool operator==(const Live&) const = default;
};
Live live();

struct Load {
  bool is_ptx = false;
  int sm = 0;  // of the cubin, or the PTX's target
  int gpu = 0;
  std::vector<std::string> kernels;
  std::string options{};  // that its fatbin had for the PTX
};
/// The images that have reached a context, in order.
std::vector<Load> loads();

struct Launch {
  std::string kernel;
  Load image;
  CUctx_st* context = nullptr;
  CUstream_st* stream = nullptr;
  std::array<unsigned, 3> grid{};
  std::array<unsigned, 3> block{};
  std::array<unsigned, 3> cluster{};
  unsigned shared_bytes = 0;
  bool cooperative = false;
  bool captured = false;
  std::vector<std::string> arguments;  // the bytes of each
};
std::vector<Launch> launches();
/// Stands for the kernel of each launch from now on, and gives the milliseconds that events will
/// measure. Below zero the kernel faults, and all waits fail from then on. It may not call the
/// driver.
void run_kernels_with(std::function<double(const Launch&)> kernel);

}  // namespace anysm::fake
#pragma GCC visibility pop
