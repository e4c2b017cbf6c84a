#pragma once

#include <deque>
#include <map>
#include <memory>
#include <mutex>

#include "cuda/binary/cubin.hpp"
#include "cuda/driver/driver.hpp"
#include "cuda/tools/nvjitlink.hpp"
#include "fake_driver/control.hpp"

namespace anysm::fake {

using cuda::Result;

enum MoreResults : Result {
  kInvalidDevice = 101,
  kInvalidHandle = 400,
  kOutOfResources = 701,
  kIllegalAddress = 700,
  kLaunchFailed = 719,
  kCaptureUnsupported = 900,
  kInvalidCluster = 912,
  kUnknownError = 999,
};

/// What a cubin or PTX defines.
struct Image {
  bool is_ptx = false;
  arch::Isa isa;
  cuda::Cubin contents;
  bool has_undefined = false;
  bool is_fatbin = false;
  std::vector<Image> members{};
  std::string options{};       // that a fatbin has for its PTX
  std::string code{};          // of a fatbin's member
  arch::Cuda lowest_driver{};  // that can unpack this member of a fatbin
};

struct ErrorLog {
  ErrorLog() = default;
  ErrorLog(unsigned count, const int* options, void* const* values);
  /// Returns `result`.
  Result write(Result result, const std::string& message) const;
  char* buffer = nullptr;
  size_t size = 0;
};

}  // namespace anysm::fake

struct CUctx_st {
  bool alive = false;
  int gpu = 0;
  uint64_t id = 0;
};

struct CUstream_st {
  CUctx_st* context = nullptr;
  uint64_t context_id = 0;
  bool capturing = false;
  bool spoiled = false;
};

struct CUevent_st {
  double time = 0;
};

struct CUfunc_st {
  CUmod_st* module = nullptr;
  anysm::cuda::CubinKernel kernel;
  int max_dynamic_shared = 0;
};

struct CUmod_st {
  CUctx_st* context = nullptr;
  CUlib_st* library = nullptr;
  anysm::fake::Load load;
  std::map<std::string, CUfunc_st, std::less<>> functions;
  std::map<std::string, std::vector<char>, std::less<>> variables;
};

struct CUkern_st {
  CUlib_st* library = nullptr;
  std::string name;
};

struct CUlib_st {
  anysm::fake::Image image;
  std::map<std::string, CUkern_st> kernels;
};

struct CUlinkState_st {
  anysm::fake::ErrorLog log;
  anysm::cuda::LinkJob job;
  std::string cubin;
};

namespace anysm::fake {

template <class Object>
using Owned = std::map<const Object*, std::unique_ptr<Object>>;

template <class Object>
Object* add(Owned<Object>& objects) {
  auto object = std::make_unique<Object>();
  const Object* address = object.get();
  return objects.emplace(address, std::move(object)).first->second.get();
}

struct Allocation {
  CUctx_st* context = nullptr;
  uint64_t id = 0;
  std::vector<char> bytes;
};

struct State {
  Machine machine;
  bool initialised = false;
  uint64_t last_id = 0;

  std::map<std::string, int, std::less<>> calls;
  std::string failing_function;
  int calls_until_failure = 0;
  Result failure = 0;

  std::deque<CUctx_st> contexts;  // never shrinks, so that addresses come back
  std::map<int, CUctx_st*> primary_contexts;
  Owned<CUstream_st> streams;
  Owned<CUmod_st> modules;
  std::map<const CUfunc_st*, CUmod_st*> functions;
  Owned<CUlib_st> libraries;
  Owned<CUlinkState_st> links;
  std::map<cuda::DevicePointer, Allocation> allocations;
  std::vector<Load> loads;
  std::vector<Launch> launches;
  std::function<double(const Launch&)> kernel;
  double clock = 0;  // in milliseconds
  Result fault = cuda::kSuccess;
  Owned<CUevent_st> events;
};

struct ThreadState {
  std::array<CUctx_st*, 32> stack{};
  size_t depth = 0;
  int capture_mode = 0;
  bool in_call = false;
  CUctx_st* top() const { return depth > 0 ? stack[depth - 1] : nullptr; }
};

/// Holds the one lock for as long as it lives.
class Locked {
 public:
  Locked();
  ~Locked();
  State* operator->() const { return &state_; }
  State& operator*() const { return state_; }

 private:
  State& state_;
  std::unique_lock<std::mutex> lock_;
};

ThreadState& this_thread();
Machine machine_from_environment();

/// Counts a call, and gives the error that it must return at once, if any.
Result admit(State& state, std::string_view function);
Result check_context(const CUctx_st* context);
/// The context of a stream, or the current one for the default streams.
Result stream_context(State& state, CUstream_st* stream, CUctx_st*& context);
Result check_capture_safety(State& state);
CUctx_st* make_context(State& state, int gpu);
void empty_context(State& state, const CUctx_st* context);
void drop_module(State& state, const CUmod_st* module);

Result read_image(const void* data, const ErrorLog& log, Image& image);
/// Null if none fits.
const Image* choose_member(const Machine& machine, const Image& fatbin, int gpu);
/// Whether this driver takes the image for the GPU.
Result check_image(const Machine& machine, const Image& image, int gpu, const ErrorLog& log);

}  // namespace anysm::fake

#define FAKE_EXPORT extern "C" __attribute__((visibility("default"))) anysm::cuda::Result

// Starts an exported function: locks, names the state `state`, and fails if it has to.
#define FAKE_ENTER_AS(name) \
  const Locked state;       \
  FAKE_CHECK(admit(*state, name))
#define FAKE_ENTER() FAKE_ENTER_AS(__func__)
#define FAKE_CHECK(call) \
  if (const Result failure = (call); failure != cuda::kSuccess) return failure

// Exports `body` under a name that dlsym finds only from a driver version on. The loader asks the
// resolver of an indirect function at every look-up. A DLL has no such thing, and always shows it.
#ifdef _WIN32
#define FAKE_EXPORT_SINCE(version, name, body)  \
  extern "C" auto* const body_of_##name = body; \
  asm(".text\n.globl " #name "\n" #name ": jmp *body_of_" #name "(%rip)")
#else
#define FAKE_EXPORT_SINCE(version, name, body)                       \
  extern "C" decltype(&(body)) resolve_##name() {                    \
    return Locked()->machine.driver >= (version) ? (body) : nullptr; \
  }                                                                  \
  extern "C" __attribute__((visibility("default"), ifunc("resolve_" #name))) decltype(body) name
#endif
