#include "compile/twin.hpp"

#include <algorithm>

#include "base/strings.hpp"
#include "compile/assemble.hpp"
#include "compile/choose.hpp"
#include "compile/result/list_contents.hpp"

namespace anysm::compile {
namespace {

[[noreturn]] void throw_no_twin(std::string_view reason, std::string fix) {
  throw base::Error(
      ANYSM_ERROR_UNSUPPORTED,
      base::format("it cannot keep shared memory in global memory, because {}", reason),
      std::move(fix));
}

}  // namespace

spec::ResolvedSpec twin_spec(const spec::ResolvedSpec& spec, const BuiltModule& built,
                             const std::string& symbol, unsigned threads) {
  const std::string smaller = "use smaller tiles or fewer stages on this GPU";
  if (!spec.flags.lower) throw_no_twin("lowering is turned off", "turn lowering on, or " + smaller);
  const auto variant = std::ranges::find(spec.variants, built.variant, &spec::Variant::name);
  if (variant == spec.variants.end() || variant->inputs.size() != 1)
    throw_no_twin("it is linked from several files", "build it from one file, or " + smaller);
  spec::ResolvedSpec twin{spec.name, {*variant}, spec.instantiations, spec.flags};
  twin.flags.lto = twin.flags.always_link = false;
  spec::Input& input = twin.variants[0].inputs[0];
  std::erase_if(input.forms, [](const spec::InputForm& form) {
    return form.kind != spec::FormKind::source && form.kind != spec::FormKind::ptx;
  });
  if (input.forms.empty())
    throw_no_twin("it has neither PTX nor source", "ship one of those with it, or " + smaller);
  input.options.push_back(spec::twin_option(symbol, threads));
  return twin;
}

bool is_twin(const spec::ResolvedSpec& spec) {
  return spec.variants.size() == 1 && spec.variants[0].inputs.size() == 1 &&
         spec::assembler_options(spec.variants[0].inputs[0].options).twin_threads != 0;
}

BuiltModule build_twin(const spec::ResolvedSpec& spec, BuildContext& context) {
  spec::ResolvedSpec original = spec;
  std::vector<std::string>& options = original.variants[0].inputs[0].options;
  const spec::AssemblerOptions asked = spec::assembler_options(options);
  std::erase(options, spec::twin_option(asked.twin_of, asked.twin_threads));
  const Output output = std::exchange(context.output, Output::ptx);
  Chooser chooser(original, true, context);
  const Object& object = *chooser.best().or_throw().branches.objects.at(0);
  context.output = output;
  const std::optional<size_t> kernel = object.ptx->find_kernel(asked.twin_of);
  if (!kernel) throw_no_twin("its PTX lacks it", "ship the PTX that its cubin was built from");

  AssemblerChoice choice({object.ptx, {.kernels = {*kernel}}, spec.flags, asked}, context);
  BuiltModule built;
  list_contents(*object.ptx, 0, built);
  built.kernels = {built.kernels.at(*kernel)};
  built.variables.clear();
  built.binaries = {assemble_best(choice, std::array{Leeway::lowered}, context)};
  built.input = BuiltFrom::ptx;
  built.variant = spec.variants[0].name;
  built.cuda_arch = object.sm.number * 10;
  built.compiler = built.binaries[0].compiler;
  built.lowest_driver = built.binaries[0].lowest_driver;
  built.take_outcomes(built.binaries[0].outcomes);
  return built;
}

std::optional<base::Error> lack_of_loader(const Binary& binary, const KernelInfo& kernel) {
  if (!binary.needs_of(kernel).must_spill) return std::nullopt;
  return base::Error(
      ANYSM_ERROR_UNSUPPORTED,
      base::format("kernel '{}' has more static shared memory than this GPU allows, and runs only "
                   "where anysm launches it",
                   kernel.display_name()),
      "launch it through anysm's library or under `anysm run`, or give it smaller arrays");
}

}  // namespace anysm::compile
