// The input is both source with a template `k`, and a file of the tuner's choices.
#include "fuzz/target.hpp"
#include "spec/kernel_templates.hpp"
#include "spec/tuning.hpp"

namespace anysm::fuzz {
namespace {

void run_authoring(std::string_view input) {
  const spec::InputForm source{spec::FormKind::source, "k.cu", std::string(input)};
  const spec::ResolvedSpec module{"k", {{"k", {}, {{{source}, {}}}}}, {}, {}};
  for (const char* name : {"k", "k<3>"}) {
    const spec::KernelTemplates templates(module, name);
    if (!templates.is_incomplete()) continue;
    succeeds([&] { templates.complete({{"const float*"}, {"Tile<int, 4>"}, {"double", true}}); });
  }
  const std::string text = spec::write_choices(spec::read_choices(std::string(input), "k.tuning"));
  std::string again;
  require(succeeds([&] { again = spec::write_choices(spec::read_choices(text, "k.tuning")); }) &&
              again == text,
          "choices that were read are written and read alike");
}

Seeds authoring_seeds() {
  Seeds seeds = samples({"tests/formats"}, ".tuning");
  seeds.insert(
      seeds.end(),
      {"template <int R, class T, int N = (R > 2)> __global__ void k(const T y[], Tile<T, N> t, T "
       "a = 1) {}",
       "template <class F, class... Rest> void __launch_bounds__(64) k(F f, Rest... rest);",
       "[k]\ngpu = A\nsm = sm_86\ncode = b \fa\ndefine N = 2\ndefault N = 1\n"});
  return seeds;
}

}  // namespace

const Target kAuthoring{"authoring", run_authoring, authoring_seeds};

}  // namespace anysm::fuzz
