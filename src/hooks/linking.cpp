// The hooks of the driver's linker. Inputs that have PTX are held back. If there are no others,
// they go through the pipeline together; otherwise the driver links them, each fitted to the GPU.
#include <map>

#include "base/os/files.hpp"
#include "base/per_process.hpp"
#include "hooks/linux/loaded_files.hpp"
#include "hooks/substitute.hpp"
#include "jit/image_route.hpp"
#include "spec/image_package.hpp"
#include "spec/input_kind.hpp"

namespace anysm::hooks {
namespace {

struct LinkInput {
  int kind = 0;
  std::string name;
  std::string bytes;

  /// PTX is given with its NUL.
  std::string_view code() const {
    return kind == cuda::kJitPtx ? bytes.c_str() : std::string_view(bytes);
  }
};

// The driver lets only one thread at a time use a link.
class Link {
 public:
  Link(Machine& machine, arch::Target gpu, std::string name, const GivenOptions& options)
      : machine_(machine),
        gpu_(std::move(gpu)),
        name_(std::move(name)),
        options_(options.for_pipeline()) {}

  Result add(cuda::LinkState state, LinkInput input, const GivenOptions& options) {
    const bool is_ours = has_readable_ptx(input);
    if (is_ours && options_ && options.count == 0) {
      held_.push_back(std::move(input));
      return cuda::kSuccess;
    }
    if (const Result result = hand_over(state)) return result;
    return give_to_driver(state, std::move(input), is_ours, options);
  }

  /// From now on the driver does the link.
  Result hand_over(cuda::LinkState state) {
    options_.reset();
    for (LinkInput& input : std::exchange(held_, {})) {
      if (const Result result = give_to_driver(state, std::move(input), true, {})) return result;
    }
    return cuda::kSuccess;
  }

  Result complete(cuda::LinkState state, void** cubin, size_t* size) {
    try {
      if (!held_.empty()) build();
    } catch (const base::Error& error) {
      if (error.code() == ANYSM_ERROR_NOT_CACHED) {
        machine_.runtime.log.warn_once(error.what(), error.what());
        return cuda::kNoImageForGpu;
      }
      machine_.leave_to_driver(name_, error);
    }
    if (cubin_.empty()) {
      if (const Result result = hand_over(state)) return result;
      return real().cuLinkComplete(state, cubin, size);
    }
    if (cubin != nullptr) *cubin = cubin_.data();
    if (size != nullptr) *size = cubin_.size();
    return cuda::kSuccess;
  }

 private:
  // What anysm cannot parse goes to the driver at once, whose error then comes from the right call.
  bool has_readable_ptx(const LinkInput& input) const {
    try {
      if (input.kind != cuda::kJitPtx && input.kind != cuda::kJitFatbin) return false;
      const cuda::Image image(name_, input.code());
      if (jit::route_of(image, gpu_) != jit::Route::build) return false;
      const auto package = spec::image_package(image, {});
      ptx::Module::parse(spec::ptx_text(package->spec().variants[0].inputs[0].forms[0]),
                         input.name);
      return true;
    } catch (const base::Error&) {
      return false;
    }
  }

  void build() {
    std::vector<std::string_view> objects;
    objects.reserve(held_.size());
    for (const LinkInput& input : held_) objects.push_back(input.code());
    spec::BuildFlags flags = machine_.flags;
    flags.always_link = true;  // which tells `warm` that a recording of it is needed whole
    const auto package = spec::image_package({name_, "", objects}, flags, *options_);
    FittedModule linked(machine_, {.package = package, .gpus = {gpu_}, .may_split = false});
    if (!linked.is_cubin()) return;
    linked.explain_refusals();
    cubin_ = linked.resident_code();
  }

  Result give_to_driver(cuda::LinkState state, LinkInput input, bool is_ours,
                        const GivenOptions& options) {
    try {
      if (is_ours) {
        const std::string code = fitted_ptx(machine_, {name_, input.code()}, {gpu_});
        const bool is_fatbin = cuda::sniff(code) == cuda::BinaryKind::fatbin;
        input = {is_fatbin ? cuda::kJitFatbin : cuda::kJitPtx, input.name, code + '\0'};
      }
    } catch (const base::Error& error) {
      machine_.leave_to_driver(name_, error);
    }
    return real().cuLinkAddData_v2(state, input.kind, input.bytes.data(), input.bytes.size(),
                                   input.name.c_str(), options.count, options.names,
                                   options.values);
  }

  Machine& machine_;
  arch::Target gpu_;
  std::string name_;
  std::optional<std::vector<std::string>> options_;  // nothing once it is the driver's link
  std::vector<LinkInput> held_;
  std::string cubin_;
};

class Links {
 public:
  static Links& all() {
    static auto* const each = new base::PerProcess<Links>;
    return each->get();
  }

  std::shared_ptr<Link> find(cuda::LinkState state) {
    const std::lock_guard lock(mutex_);
    const auto found = links_.find(state);
    return found != links_.end() ? found->second : nullptr;
  }
  void set(cuda::LinkState state, std::shared_ptr<Link> link) {
    const std::lock_guard lock(mutex_);
    links_.erase(state);
    if (link) links_[state] = std::move(link);
  }

 private:
  std::mutex mutex_;
  std::map<cuda::LinkState, std::shared_ptr<Link>> links_;
};

}  // namespace

ANYSM_HOOK cuLinkCreate_v2(unsigned count, int* names, void** values, cuda::LinkState* state) {
  const void* caller = __builtin_return_address(0);
  return guarded([&] {
    const GivenOptions options{count, names, values};
    options.clear_logs();
    Machine* machine = Machine::get();
    const arch::Target* gpu = machine != nullptr ? machine->current_gpu() : nullptr;
    const std::string file = file_name_at(caller);
    auto link = gpu == nullptr || jit::is_nvidia_library(file)
                    ? nullptr
                    : std::make_shared<Link>(*machine, *gpu, "code from " + file, options);
    const Result result = real().cuLinkCreate_v2(count, names, values, state);
    if (result == cuda::kSuccess) Links::all().set(*state, std::move(link));
    return result;
  });
}

ANYSM_HOOK cuLinkAddData_v2(cuda::LinkState state, int kind, void* data, size_t size,
                            const char* name, unsigned count, int* names, void** values) {
  return guarded([&] {
    const auto link = Links::all().find(state);
    if (!link || data == nullptr || size == 0) {
      return real().cuLinkAddData_v2(state, kind, data, size, name, count, names, values);
    }
    // The driver reads PTX up to its NUL, and many programs leave that out of the size.
    std::string bytes(static_cast<const char*>(data), size);
    if (kind == cuda::kJitPtx && !bytes.ends_with('\0')) bytes += '\0';
    return link->add(state, {kind, name != nullptr ? name : "", std::move(bytes)},
                     {count, names, values});
  });
}

ANYSM_HOOK cuLinkAddFile_v2(cuda::LinkState state, int kind, const char* path, unsigned count,
                            int* names, void** values) {
  return guarded([&] {
    if (const auto link = Links::all().find(state)) {
      try {
        if (path != nullptr && (kind == cuda::kJitPtx || kind == cuda::kJitFatbin)) {
          return link->add(state, {kind, path, base::read_file(path) + '\0'},
                           {count, names, values});
        }
      } catch (const base::Error&) {
        // The driver has its own error for a file that cannot be read.
      }
      if (const Result result = link->hand_over(state)) return result;
    }
    return real().cuLinkAddFile_v2(state, kind, path, count, names, values);
  });
}

ANYSM_HOOK cuLinkComplete(cuda::LinkState state, void** cubin, size_t* size) {
  return guarded([&] {
    const auto link = Links::all().find(state);
    return link ? link->complete(state, cubin, size) : real().cuLinkComplete(state, cubin, size);
  });
}

ANYSM_HOOK cuLinkDestroy(cuda::LinkState state) {
  return guarded([&] {
    Links::all().set(state, nullptr);
    return real().cuLinkDestroy(state);
  });
}

}  // namespace anysm::hooks
