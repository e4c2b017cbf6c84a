// Cubins, fatbins, and the build IDs of the host's libraries.
#include "base/elf.hpp"

#include "cuda/binary/cubin.hpp"
#include "cuda/binary/line_info.hpp"
#include "fuzz/target.hpp"
#include "spec/input_kind.hpp"
#include "spec/names.hpp"

namespace anysm::fuzz {
namespace {

void run_elf(std::string_view input) {
  succeeds([&] { base::Elf(input).build_id(); });
  // In place, since a copy has room after its end where ASan would miss a read.
  succeeds([&] {
    for (const cuda::CubinKernel& kernel : cuda::read_cubin(input, "k.cubin").kernels) {
      spec::name_of_symbol(kernel.name);
    }
  });
  succeeds([&] { cuda::ptx_entry_in(input); });
  std::string bytes(input);
  spec::identify_input(spec::InputKind::binary, "k.fatbin", bytes);
  spec::binary_forms("k.fatbin", std::move(bytes));
}

Seeds elf_seeds() {
  Seeds seeds = samples({"tests/formats"}, ".fatbin");
  for (const std::string& fatbin : Seeds(seeds)) {
    for (const spec::InputForm& form : spec::binary_forms("k.fatbin", fatbin)) {
      if (form.kind == spec::FormKind::cubin) seeds.push_back(form.bytes);
    }
  }
  for (std::string& cubin : samples({"tests/formats"}, ".cubin")) {
    require(cuda::ptx_entry_in(cubin).has_value(), "the sample holds its PTX");
    seeds.push_back(std::move(cubin));
  }
  return seeds;
}

}  // namespace

const Target kElf{"elf", run_elf, elf_seeds};

}  // namespace anysm::fuzz
