#include "base/strings.hpp"
#include "fake_driver/state.hpp"
#include "support/paths.hpp"

// A real nvJitLink does the work, so this links only for the SMs of CUDA 12.9 and 13.
namespace anysm::fake {
namespace {

// Makes the cubin pass for the work of an older driver.
void stamp_release(std::string& cubin, int driver) {
  constexpr size_t kAbiVersionAt = 8;
  constexpr size_t kReleaseAt = 20;
  if (cubin[kAbiVersionAt] <= 7) {
    cubin[kReleaseAt] = static_cast<char>(driver / 1000 * 10 + driver % 1000 / 10);
  }
}

cuda::Outcome link_for_real(const cuda::LinkJob& job, int driver) {
  const bool needs_13 = driver >= 13000 && job.sm.number >= 75;
  const cuda::Search search{{{test::toolkit_root(needs_13 ? 13 : 12)}}};
  for (const cuda::Tool& tool : cuda::find_toolchains(search).tools) {
    cuda::Compilers own;  // a real driver leaves no process behind
    if (tool.kind == cuda::ToolKind::nvjitlink) return cuda::NvJitLink(tool, own).link(job);
  }
  return cuda::rejected(cuda::Rejection::sm, "the fake driver found no nvJitLink");
}

}  // namespace

FAKE_EXPORT cuLinkCreate_v2(unsigned count, int* options, void** values, CUlinkState_st** link) {
  FAKE_ENTER();
  FAKE_CHECK(check_context(this_thread().top()));
  *link = add(state->links);
  (*link)->log = ErrorLog(count, options, values);
  (*link)->job.sm = {state->machine.gpus[this_thread().top()->gpu].sm};
  return cuda::kSuccess;
}

FAKE_EXPORT cuLinkAddData_v2(CUlinkState_st* link, int kind, void* data, size_t size,
                             const char* name, unsigned /*count*/, int* /*options*/,
                             void** /*values*/) {
  FAKE_ENTER();
  if (!state->links.contains(link)) return kInvalidHandle;
  FAKE_CHECK(check_context(this_thread().top()));
  std::string bytes(static_cast<const char*>(data), size);
  if (kind == cuda::kJitPtx && !bytes.ends_with('\0')) return cuda::kInvalidValue;
  Image image;
  FAKE_CHECK(read_image(data, link->log, image));
  if (kind == cuda::kJitFatbin && image.is_fatbin) {
    const Image* member = choose_member(state->machine, image, this_thread().top()->gpu);
    if (member == nullptr) return cuda::kNoImageForGpu;
    image = Image(*member);
    kind = image.is_ptx ? cuda::kJitPtx : cuda::kJitCubin;
    bytes = image.code + std::string(image.is_ptx ? 1 : 0, '\0');
    for (const std::string& option : base::split(image.options, " "))
      link->job.options.push_back("-Xptxas=" + option);
  }
  if (image.is_ptx != (kind == cuda::kJitPtx)) return cuda::kInvalidImage;
  FAKE_CHECK(check_image(state->machine, image, this_thread().top()->gpu, link->log));
  if (image.is_ptx) bytes.pop_back();
  link->job.inputs.push_back(
      {image.is_ptx ? cuda::LinkKind::ptx : cuda::LinkKind::cubin, name, std::move(bytes)});
  if (image.is_ptx && image.contents.sm.suffix != 0) link->job.sm.suffix = image.contents.sm.suffix;
  return cuda::kSuccess;
}

FAKE_EXPORT cuLinkComplete(CUlinkState_st* link, void** cubin, size_t* size) {
  int driver = 0;
  {  // The lock is let go before the linker loads: the loader calls back here under its own lock.
    FAKE_ENTER();
    if (!state->links.contains(link)) return kInvalidHandle;
    driver = state->machine.driver;
  }
  const cuda::Outcome outcome = link_for_real(link->job, driver);
  if (!outcome.built()) return link->log.write(kUnknownError, outcome.log);
  link->cubin = outcome.code;
  stamp_release(link->cubin, driver);
  *cubin = link->cubin.data();
  *size = link->cubin.size();
  return cuda::kSuccess;
}

FAKE_EXPORT cuLinkDestroy(CUlinkState_st* link) {
  FAKE_ENTER();
  if (state->links.erase(link) == 0) return kInvalidHandle;
  return cuda::kSuccess;
}

}  // namespace anysm::fake
