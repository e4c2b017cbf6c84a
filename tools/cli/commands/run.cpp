#include "base/os/files.hpp"
#include "base/os/platform.hpp"
#include "base/os/process.hpp"
#include "base/os/system.hpp"
#include "base/path.hpp"
#include "base/strings.hpp"
#include "cli/command.hpp"
#include "jit/settings.hpp"

namespace anysm::cli {
namespace {

std::string library_folder() {
  const std::string own_folder = base::parent_path(base::executable_path());
  for (const char* folder : {ANYSM_LIBRARY_FOLDER, "../lib"}) {  // installed, or where it was built
    std::string path = base::normal_path(base::join_path(own_folder, folder));
    if (base::is_file(base::join_path(path, "libanysm_audit.so"))) return path;
  }
  throw base::Error(
      ANYSM_ERROR_IO,
      base::format("libanysm_audit.so is not in '{}/{}'", own_folder, ANYSM_LIBRARY_FOLDER),
      "install all of anysm, and keep its bin and lib folders together");
}

// tools/cmake/Hooks.cmake says why there is one for each of the loader's platforms.
std::string auditor_path(const std::string& folder) {
  constexpr size_t kLongestForTheLoader = 254;
  const bool has_several = base::is_file(base::join_path(folder, "anysm/audit-x86_64.so"));
  std::string path =
      base::join_path(folder, has_several ? "anysm/audit-${PLATFORM}.so" : "libanysm_audit.so");
  if (path.find(':') == std::string::npos && path.size() <= kLongestForTheLoader) return path;
  throw base::Error(ANYSM_ERROR_IO, base::format("LD_AUDIT cannot hold the path '{}'", path),
                    "move anysm to a folder with a shorter path, and no colon in it");
}

// Python starts by importing the first sitecustomize.py on its path. Ours then imports the user's.
std::string python_path(const std::string& libraries) {
  std::string ours = base::join_path(libraries, "anysm/python");
  const std::string given = base::env("PYTHONPATH").value_or("");
  if (given.empty()) return ours;
  return given == ours || given.starts_with(ours + ':') ? given : ours + ':' + given;
}

class Run : public Command {
  void declare(Arguments& arguments) override {
    arguments.flag("--report", report_, "Say what is done with each module, and who is told what");
    arguments.repeated("--present", "SM:NAME", present_,
                       "Show that SM to a file, Python package or distribution; or none");
    arguments.flag("--assume-safe", assume_safe_,
                   "The kernels do not need sm_70's thread scheduling");
    arguments.describe(
        "Usage: anysm run [OPTIONS] [--] PROGRAM [ARG...]\n"
        "Where the program, or one that it starts, has no machine code for the GPU, its PTX is "
        "fitted\n"
        "to the GPU and the driver, compiled kernel by kernel, and cached. The exit status is the\n"
        "program's; 126 if it cannot be run, and 127 if it is not found.");
    arguments.example("anysm run -- python train.py --steps 100");
    arguments.example("anysm run --present sm_120:my_extension -- python train.py");
    arguments.example("ANYSM_MAX_ARCH=sm_61 anysm run --report ./viewer");
  }

  void run(Output& output) override {
    if (base::on_windows()) {
      throw base::Error(
          ANYSM_ERROR_UNSUPPORTED, "anysm run works only on Linux",
          "load the program's PTX through the library, or run its Linux build in WSL");
    }
    if (output.program.empty()) {
      throw base::Error(ANYSM_ERROR_INVALID_ARGUMENT, "give a program to run",
                        "as in: anysm run -- ./viewer");
    }
    jit::Settings::read();  // a wrong value is better told now than from inside the program
    jit::HookSettings::read();
    const std::string present = base::join(present_, ";");
    jit::PresentSetting::parse(present);
    std::vector<std::string> auditors = base::split(base::env("LD_AUDIT").value_or(""), ":");
    const std::string folder = library_folder();
    const std::string ours = auditor_path(folder);
    std::erase(auditors, ours);
    auditors.push_back(ours);
    std::map<std::string, std::string> variables{{"LD_AUDIT", base::join(auditors, ":")}};
    variables["PYTHONPATH"] = python_path(folder);
    if (!present.empty()) variables["ANYSM_PRESENT"] = present;
    if (report_) variables["ANYSM_REPORT"] = "1";
    if (assume_safe_) variables["ANYSM_ASSUME_SAFE"] = "1";
    try {
      base::become_program(output.program, variables);
    } catch (const base::Error& error) {
      output.failure_status = error.code() == ANYSM_ERROR_NOT_FOUND ? 127 : 126;
      throw;
    }
  }

  std::vector<std::string> present_;
  bool report_ = false;
  bool assume_safe_ = false;
};

const Registration kRun("run", "Run an unchanged CUDA program on this GPU", make_command<Run>);

}  // namespace
}  // namespace anysm::cli
