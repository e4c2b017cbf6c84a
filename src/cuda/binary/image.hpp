#pragma once

#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "arch/target.hpp"
#include "cuda/binary/fatbin.hpp"

namespace anysm::cuda {

/// What nvcc puts before a program's fatbin, in the section .nvFatBinSegment.
struct FatbinWrapper {
  static constexpr uint32_t kMagic = 0x466243b1;
  static constexpr uint32_t kLinkedVersion = 2;

  uint32_t magic;
  uint32_t version;
  const void* fatbin;
  const void* const* objects;  // of a device link: their fatbins, and then null
};

/// What a program gives the driver to load as one module. It points into bytes that must outlive
/// it, and nothing in it is unpacked until that is asked for.
class Image {
 public:
  using Members = std::vector<FatbinMember>;

  /// `code` is a fatbin, a cubin or PTX. After a device link (-rdc) it has only machine code, or is
  /// empty, and `objects` are what was linked. Throws Error (bad_input), naming `name`.
  Image(std::string name, std::string_view code, const std::vector<std::string_view>& objects = {});
  /// From what the driver gets, which has no size: one of those, or a FatbinWrapper.
  static Image in_memory(std::string name, const void* start);

  const std::string& name() const { return name_; }
  const Members& members() const { return members_; }
  /// The members of each object, or else the image's own.
  std::vector<const Members*> inputs() const;
  bool has(MemberKind kind) const;

  /// The machine code that the driver would take for this GPU: one cubin, or one for each object.
  /// None if it has no such code.
  std::vector<const FatbinMember*> cubins_for(const arch::Target& target) const;
  /// Whether the driver could compile its PTX for this GPU.
  bool has_ptx_for(const arch::Target& target) const;
  /// The image with only the code that a GPU of the SM `told` would run. Nothing if that leaves
  /// neither PTX nor a cubin for `gpu`.
  std::optional<Image> as_on(arch::Sm told, const arch::Target& gpu) const;
  /// If it has no PTX, the same with the PTX that its cubins hold as line information. It unpacks
  /// one cubin, and the others only if that has some.
  Image with_recovered_ptx() const;
  bool has_recovered_ptx() const { return recovered_ != nullptr; }
  /// The same on a copy of its bytes. Nothing after a device link.
  std::optional<Image> kept() const;
  /// It unpacks one member of each input. True if that cannot be done.
  bool has_kernels() const;
  /// Of its cubins or its PTX, ascending.
  std::vector<arch::Sm> sms(MemberKind kind) const;
  std::vector<std::string> sm_names(MemberKind kind) const;
  /// The CUDA that made it; zero if it does not say.
  arch::Cuda toolkit() const;

 private:
  const FatbinMember* best_cubin(const Members& members, const arch::Target& target) const;
  arch::Cuda toolkit(const FatbinMember& member) const;

  std::string name_;
  Members members_;
  std::vector<Members> objects_;
  std::string_view code_;
  std::shared_ptr<const std::string> own_code_;
  std::shared_ptr<const std::string> recovered_;  // a fatbin
};

}  // namespace anysm::cuda
