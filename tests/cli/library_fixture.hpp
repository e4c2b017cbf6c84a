#pragma once

#include "base/compress.hpp"
#include "base/path.hpp"
#include "cli/fleet_fixture.hpp"
#include "cuda/binary/fatbin.hpp"
#include "support/packed.hpp"
#include "support/shell.hpp"

namespace anysm::test {

/// What the modules of a test's fatbin are made of.
struct ModuleRecipe {
  int major = 13;  // of the CUDA whose ptxas makes its cubins
  int kernels = 1;
  std::string last{};  // an instruction for the last kernel
};

/// Makes libraries with any mix of GPU code, without nvcc, which is slow.
class LibraryFixture : public FleetFixture {
 protected:
  LibraryFixture() { install({13, 12}); }

  void make(const std::string& command) const { shell(tool.path("."), command); }

  /// Each member is like "86" for a cubin, or "ptx80".
  std::string fatbin(const Words& members, const ModuleRecipe& recipe = {}) const {
    std::string entries;
    for (const std::string& member : members) {
      const bool is_ptx = member.starts_with("ptx");
      const arch::Sm sm = arch::parse_sm(member.substr(is_ptx ? 3 : 0));
      const arch::Isa isa = std::max(arch::lowest_isa(sm).value(), arch::Isa{7, 0});
      std::string code = numbered_kernels(recipe.kernels, 0, recipe.last);
      code.replace(0, code.find(".address"),
                   base::format(".version {}\n.target {}\n", isa.text(), sm.name()));
      if (!is_ptx) {
        tool.write("member.ptx", code);
        make(base::format("$(find '{}/' -name ptxas) -w -arch {} member.ptx -o member.cubin",
                          toolkit_root(recipe.major), sm.name()));
        code = base::read_file(tool.path("member.cubin"));
      }
      entries += cuda::fatbin_entry(is_ptx ? cuda::MemberKind::ptx : cuda::MemberKind::cubin, sm,
                                    isa, code);
    }
    return cuda::write_fatbin(entries);
  }

  void write_library(const std::string& path, const Words& fatbins,
                     const std::string& link = {}) const {
    tool.write("fatbins", base::join(fatbins, ""));
    tool.write("fatbins.s",
               ".section .nv_fatbin,\"a\"\n.balign 8\n.incbin \"fatbins\"\n"
               ".section .note.GNU-stack,\"\"\n");
    make(
        base::format("mkdir -p '{}'; cc -shared fatbins.s -o '{}' -Wl,-soname,{},--no-as-needed {}",
                     base::parent_path(path), path, base::file_name(path), link));
  }
};

}  // namespace anysm::test
