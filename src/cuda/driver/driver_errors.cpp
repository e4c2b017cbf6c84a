#include "base/error.hpp"
#include "base/strings.hpp"
#include "cuda/driver/driver.hpp"

namespace anysm::cuda {
namespace {

struct DriverFailure {
  Result result;
  anysm_status code;
  const char* cause;
  const char* fix;
};

constexpr const char* kShipOtherCode =
    "ship PTX or source with the module, or a cubin for this GPU";
constexpr const char* kInstallAssembler =
    "install the driver's libnvidia-ptxjitcompiler.so.1 and unset CUDA_DISABLE_PTX_JIT, or install "
    "ptxas (pip install nvidia-cuda-nvcc-cu12)";

constexpr auto kDriverFailures = std::to_array<DriverFailure>({
    {kOutOfMemory, ANYSM_ERROR_OUT_OF_MEMORY, "the GPU is out of memory", "free some GPU memory"},
    {kNotInitialized, ANYSM_ERROR_FORKED,
     "CUDA cannot start in this process, as happens after a fork from one that had used it",
     "start the child with exec or spawn, or fork before the first use of CUDA"},
    {kStubLibrary, ANYSM_ERROR_STUB_DRIVER, "libcuda is the toolkit's stub, not a driver",
     "take the toolkit's stubs folder off LD_LIBRARY_PATH and the program's RPATH, and install the "
     "NVIDIA driver"},
    {kNeedsNewerDriver, ANYSM_ERROR_DRIVER_TOO_OLD, "the driver is too old for this",
     "update the NVIDIA driver"},
    {kDevicesUnavailable, ANYSM_ERROR_DRIVER,
     "the GPU is taken by another process, or is closed to compute",
     "see the compute mode and the processes in nvidia-smi; `nvidia-smi -c DEFAULT` lets processes "
     "share it"},
    {kSystemNotReady, ANYSM_ERROR_DRIVER, "the machine's GPUs are not ready",
     "on a machine with NVSwitch, start nvidia-fabricmanager, in the same version as the driver"},
    {kNoDevice, ANYSM_ERROR_NO_GPU, "the driver sees no GPU",
     "check nvidia-smi and CUDA_VISIBLE_DEVICES; start a container with --gpus all"},
    {kInvalidImage, ANYSM_ERROR_BAD_INPUT, "the driver cannot read this code", kShipOtherCode},
    {kInvalidSource, ANYSM_ERROR_BAD_INPUT, "the driver cannot read this code", kShipOtherCode},
    {kNoImageForGpu, ANYSM_ERROR_UNSUPPORTED, "the code is for another GPU", kShipOtherCode},
    {kInvalidPtx, ANYSM_ERROR_BAD_PTX, "the driver's compiler rejected the PTX",
     "correct the PTX; `anysm inspect` shows what it needs"},
    {kJitLibraryMissing, ANYSM_ERROR_NO_PTX_JIT, "the driver's PTX compiler is not installed",
     kInstallAssembler},
    {kJitDisabled, ANYSM_ERROR_NO_PTX_JIT, "the driver's PTX compiler is turned off",
     kInstallAssembler},
    {kPtxTooNew, ANYSM_ERROR_DRIVER_TOO_OLD, "the PTX is newer than the driver reads",
     "update the NVIDIA driver, or install ptxas (pip install nvidia-cuda-nvcc-cu12)"},
    {kSystemDriverMismatch, ANYSM_ERROR_DRIVER_MISMATCH,
     "libcuda and the kernel's NVIDIA module are of different versions",
     "reboot after a driver update; in a container, use the host's libcuda and not the image's"},
    {kCompatibilityNotSupported, ANYSM_ERROR_DRIVER_MISMATCH,
     "libcuda is from the forward-compatibility package, which this GPU does not support",
     "take the cuda-compat folder off the loader path, or update the host's driver"},
});

// The stub driver leaves these strings unset.
std::string driver_text(const RareFunction<Result(Result, const char**)>& ask, Result result) {
  const char* text = nullptr;
  return ask(result, &text) == kSuccess && text != nullptr ? text : "";
}

}  // namespace

void Driver::fail(Result result, std::string_view action, std::string_view log) const {
  const std::string said = driver_text(get_error_string, result);
  DriverFailure failure{result, ANYSM_ERROR_DRIVER,
                        said.empty() ? "the driver failed" : said.c_str(),
                        "an earlier kernel may be the cause: run the program under "
                        "compute-sanitizer, and check the GPU with `anysm doctor`"};
  for (const DriverFailure& known : kDriverFailures) {
    if (known.result == result) failure = known;
  }
  const std::string name = driver_text(get_error_name, result);
  std::string cause = base::format("cannot {}: {}\n  {} returned {}{}", action, failure.cause,
                                   path(), result, name.empty() ? "" : " (" + name + ")");
  if (!base::trim(log).empty()) cause += "\n" + base::indent(log, "    ");
  throw base::Error(failure.code, cause, failure.fix);
}

}  // namespace anysm::cuda
