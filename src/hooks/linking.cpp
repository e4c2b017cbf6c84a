// The hooks of the driver's linker. Inputs that have PTX are held back. If there are no others,
// they go through the pipeline together; otherwise the driver links them, each fitted to the GPU.
#include "hooks/linking.hpp"

#include <map>

#include "base/os/files.hpp"
#include "base/os/system.hpp"
#include "base/path.hpp"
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
  Owner owner{};

  /// PTX is given with its NUL.
  std::string_view code() const {
    return kind == cuda::kJitPtx ? bytes.c_str() : std::string_view(bytes);
  }
};

// A program loads the cubin of a link later, and often from a copy.
class LinkedModules {
 public:
  static LinkedModules& all() {
    static auto* const each = new base::PerProcess<LinkedModules>;
    return each->get();
  }
  std::shared_ptr<ShippedModule> find(std::string_view cubin) {
    const std::lock_guard lock(mutex_);
    const auto found = modules_.empty() ? modules_.end() : modules_.find(key_of(cubin));
    return found != modules_.end() ? found->second : nullptr;
  }
  void add(const void* cubin, std::shared_ptr<ShippedModule> module) {
    const Key key = key_of(cuda::Image::in_memory("", cubin).members().at(0).payload);
    const std::lock_guard lock(mutex_);
    std::swap(modules_[key], module);
  }

 private:
  using Key = std::pair<size_t, size_t>;
  static Key key_of(std::string_view cubin) {
    return {cubin.size(), std::hash<std::string_view>{}(cubin)};
  }

  std::mutex mutex_;
  std::map<Key, std::shared_ptr<ShippedModule>> modules_;
};

// The driver lets only one thread at a time use a link, and the program must keep its options.
class Link {
 public:
  Link(Machine& machine, arch::Target gpu, const void* caller, const GivenOptions& options)
      : machine_(machine),
        gpu_(std::move(gpu)),
        caller_(caller),
        name_("code from " + base::file_name(file_at(caller).path)),
        given_(options),
        options_(options.for_pipeline()) {}

  Owner owner_of(const void* data) const { return Owner::of(machine_, data, caller_); }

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
    const base::Stopwatch watch;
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
      const Result result = real().cuLinkComplete(state, cubin, size);
      if (result == cuda::kSuccess && shipped_ && cubin != nullptr)
        LinkedModules::all().add(*cubin, shipped_);
      return result;
    }
    LinkedModules::all().add(cubin_.data(), shipped_);
    given_.report_link(watch.seconds());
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
    const cuda::Image image(name_, "", objects);
    const auto disagreement = [&](int cuda_arch, const arch::Target& gpu) {
      return held_[0].owner.disagreement(machine_, image, cuda_arch, gpu);
    };
    FittedModule linked(machine_, {.package = spec::image_package(image, flags, *options_),
                                   .gpus = {gpu_},
                                   .may_split = false,
                                   .disagreement = disagreement});
    if (!linked.is_cubin()) return;
    cubin_ = linked.resident().bytes();
    ShippedModule::Part part = linked.parts()[0];
    auto kernels = std::make_shared<compile::BuiltModule>(*part.built);
    kernels->binaries.clear();  // it lasts as long as the process
    part.built = std::move(kernels);
    part.binary = std::make_shared<compile::Binary>(
        compile::Binary{.outcomes = linked.resident().binaries()[0]->binary->outcomes});
    shipped_ = std::make_shared<ShippedModule>(machine_, name_);
    shipped_->add(std::move(part));
    shipped_->explain_refusals();
  }

  Result give_to_driver(cuda::LinkState state, LinkInput input, bool is_ours,
                        const GivenOptions& options) {
    try {
      if (is_ours) {
        if (!shipped_) shipped_ = std::make_shared<ShippedModule>(machine_, name_);
        const std::string code =
            fitted_ptx(machine_, {name_, input.code()}, {{gpu_}, input.owner}, *shipped_);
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
  const void* caller_;
  std::string name_;
  GivenOptions given_;
  std::optional<std::vector<std::string>> options_;  // nothing once it is the driver's link
  std::vector<LinkInput> held_;
  std::string cubin_;
  std::shared_ptr<ShippedModule> shipped_;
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

std::shared_ptr<ShippedModule> linked_module(const cuda::Image& image) {
  const cuda::Image::Members& members = image.members();
  const bool is_cubin =
      members.size() == 1 && members[0].kind == cuda::MemberKind::cubin && members[0].entry.empty();
  return is_cubin ? LinkedModules::all().find(members[0].payload) : nullptr;
}

ANYSM_HOOK cuLinkCreate_v2(unsigned count, int* names, void** values, cuda::LinkState* state) {
  const void* caller = ANYSM_CALLER;
  return guarded([&] {
    const GivenOptions options{count, names, values};
    options.clear_logs();
    Machine* machine = Machine::get();
    const arch::Target* gpu = machine != nullptr ? machine->current_gpu() : nullptr;
    std::optional<RealJitTarget> target;
    std::shared_ptr<Link> link;
    if (gpu != nullptr && !jit::is_nvidia_library(base::file_name(file_at(caller).path))) {
      const std::optional<arch::Sm> other = target.emplace(options, *machine, caller).other_sm();
      link = std::make_shared<Link>(*machine, other ? arch::Target{*other, gpu->driver} : *gpu,
                                    caller, options);
    }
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
    return link->add(state,
                     {kind, name != nullptr ? name : "", std::move(bytes), link->owner_of(data)},
                     {count, names, values});
  });
}

ANYSM_HOOK cuLinkAddFile_v2(cuda::LinkState state, int kind, const char* path, unsigned count,
                            int* names, void** values) {
  return guarded([&] {
    if (const auto link = Links::all().find(state)) {
      try {
        if (path != nullptr && (kind == cuda::kJitPtx || kind == cuda::kJitFatbin)) {
          return link->add(state,
                           {kind, path, base::read_file(path) + '\0', link->owner_of(nullptr)},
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
