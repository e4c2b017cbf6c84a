#include "jit/entry/built_format.hpp"

#include <algorithm>

#include "spec/encoding.hpp"

namespace anysm::jit {
namespace {

void write_compiler(base::BinaryWriter& out, const compile::Compiler& compiler) {
  out.bytes(compiler.name());
  spec::write_release(out, compiler.version);
}

// An enumerator that is stored as its name.
template <class Enum, class Names>
Enum read_named(base::BinaryReader& in, const Names& names) {
  const auto found = std::find(names.begin(), names.end(), in.bytes());
  if (found == names.end()) throw base::Error(ANYSM_ERROR_BAD_INPUT, "it is from a later release");
  return static_cast<Enum>(found - names.begin());
}

compile::Compiler read_compiler(base::BinaryReader& in) {
  return {read_named<compile::Compiler::Kind>(in, compile::Compiler::kNames),
          spec::read_release(in)};
}

void write_refusal(base::BinaryWriter& out, const std::optional<base::Error>& refusal) {
  out.number(refusal ? refusal->code() : ANYSM_OK);
  if (!refusal) return;
  out.bytes(refusal->cause());
  out.bytes(refusal->fix());
}

std::optional<base::Error> read_refusal(base::BinaryReader& in) {
  const anysm_status code = spec::read_enum(in, ANYSM_ERROR_SPLIT_STATE);
  return code == ANYSM_OK ? std::nullopt
                          : std::optional(base::Error{code, in.string(), in.string()});
}

// Code must not run without a need that only a later release knows.
ptx::LaunchNeeds read_needs(base::BinaryReader& in) {
  std::vector<uint64_t> numbers = in.list([&] { return in.number(); });
  numbers.resize(4);
  return {numbers[0], numbers[1] != 0, numbers[2], numbers[3] != 0, in.strings()};
}

void write_kernel(base::BinaryWriter& out, const compile::KernelInfo& kernel) {
  out.bytes(kernel.symbol);
  out.bytes(kernel.name);
  out.list(kernel.parameters, [&](const compile::KernelParameter& parameter) {
    out.bytes(parameter.name);
    out.number(parameter.offset);
    out.number(parameter.size);
    out.number(parameter.alignment);
  });
  out.number(kernel.group);
  out.strings(kernel.rules);
  write_refusal(out, kernel.refusal);
}

compile::KernelInfo read_kernel(base::BinaryReader& in) {
  const auto read_parameter = [&] {
    return compile::KernelParameter{in.string(), in.number(), in.number(), in.number()};
  };
  return {in.string(), in.string(),  in.list(read_parameter),
          in.number(), in.strings(), read_refusal(in)};
}

bool groups_are_sound(const compile::BuiltModule& built) {
  const auto in_range = [&](const auto& item) { return item.group < built.group_count(); };
  if (built.split &&
      !std::is_sorted(built.split->batch_ends.begin(), built.split->batch_ends.end())) {
    return false;
  }
  return built.group_count() > 0 &&
         built.group_count() <= built.kernels.size() + built.binaries.size() + 1 &&
         std::all_of(built.kernels.begin(), built.kernels.end(), in_range) &&
         std::all_of(built.variables.begin(), built.variables.end(), in_range);
}

}  // namespace

void write_binary(base::BinaryWriter& out, const compile::Binary& binary) {
  out.number(static_cast<uint64_t>(binary.kind));
  out.bytes(binary.code);
  write_compiler(out, binary.compiler);
  spec::write_release(out, binary.lowest_driver);
  out.number(binary.jit.max_registers);
  out.number(binary.jit.line_info ? 1 : 0);
  out.number(binary.jit.debug_info ? 1 : 0);
  out.list(binary.spills, [&](const compile::Spill& spill) {
    out.bytes(spill.symbol);
    out.number(static_cast<uint64_t>(spill.bytes));
  });
}

compile::Binary read_binary(base::BinaryReader& in) {
  return {spec::read_enum(in, compile::Binary::Kind::ptx),
          in.string(),
          read_compiler(in),
          spec::read_release(in),
          {static_cast<unsigned>(spec::read_small(in)), in.number() != 0, in.number() != 0},
          in.list([&] {
            return compile::Spill{in.string(), spec::read_small(in)};
          })};
}

void write_built_module(base::BinaryWriter& out, const compile::BuiltModule& built) {
  out.number(static_cast<uint64_t>(built.verdict));
  out.bytes(built.variant);
  out.bytes(built.input_name());
  out.bytes(built.reason);
  out.number(static_cast<uint64_t>(built.cuda_arch));
  write_compiler(out, built.compiler);
  spec::write_release(out, built.lowest_driver);
  out.list(built.kernels, [&](const compile::KernelInfo& kernel) { write_kernel(out, kernel); });
  out.list(built.instances, [&](const spec::Instance& instance) {
    out.bytes(instance.expression);
    out.bytes(instance.symbol);
  });
  out.list(built.variables, [&](const compile::VariableInfo& variable) {
    out.bytes(variable.symbol);
    out.bytes(variable.name);
    out.number(variable.group);
    out.number(variable.is_used ? 1 : 0);
  });
  out.list(built.binaries, [&](const compile::Binary& binary) { write_binary(out, binary); });
  const compile::Split split = built.split.value_or(compile::Split{});
  out.list(split.batch_ends, [&](size_t end) { out.number(end); });
  if (!built.split) return;
  out.number(split.variant);
  out.number(split.form);
}

compile::BuiltModule read_built_module(base::BinaryReader& in) {
  compile::BuiltModule built{
      spec::read_enum(in, compile::Verdict::fallback),
      in.string(),
      read_named<compile::BuiltFrom>(in, compile::kBuiltFromNames),
      in.string(),
      spec::read_small(in),
      read_compiler(in),
      spec::read_release(in),
      in.list([&] { return read_kernel(in); }),
      in.list([&] {
        return spec::Instance{in.string(), in.string()};
      }),
      in.list([&] {
        return compile::VariableInfo{in.string(), in.string(), in.number(), in.number() != 0};
      }),
      in.list([&] { return read_binary(in); }),
      std::nullopt};
  std::vector<size_t> batch_ends = in.list([&] { return static_cast<size_t>(in.number()); });
  if (!batch_ends.empty())
    built.split = compile::Split{in.number(), in.number(), std::move(batch_ends)};
  if (!groups_are_sound(built)) {
    throw base::Error(ANYSM_ERROR_BAD_INPUT, "the program's groups do not add up");
  }
  return built;
}

void write_details(base::BinaryWriter& out, const compile::BuiltModule& built) {
  out.list(built.variables,
           [&](const compile::VariableInfo& variable) { out.number(variable.size); });
  std::string kinds;
  for (const compile::KernelInfo& kernel : built.kernels) {
    for (const compile::KernelParameter& parameter : kernel.parameters)
      kinds += parameter.is_float ? '1' : parameter.is_integer ? '2' : '0';
  }
  out.bytes(kinds.substr(0, kinds.find_last_not_of('0') + 1));
}

void read_details(base::BinaryReader& in, compile::BuiltModule& built) {
  const uint64_t count = in.number_up_to(built.variables.size());
  for (size_t i = 0; i < count; ++i) built.variables[i].size = in.number();
  std::string_view kinds = in.bytes();
  for (compile::KernelInfo& kernel : built.kernels) {
    for (compile::KernelParameter& parameter : kernel.parameters) {
      if (kinds.empty()) return;
      parameter.is_float = kinds[0] == '1';
      parameter.is_integer = kinds[0] == '2';
      kinds.remove_prefix(1);
    }
  }
}

void write_warnings(base::BinaryWriter& out, const compile::BuiltModule& built) {
  out.list(built.warnings, [&](const compile::Warning& warning) {
    out.bytes(warning.cause);
    out.bytes(warning.text);
  });
}

void read_warnings(base::BinaryReader& in, compile::BuiltModule& built) {
  built.warnings = in.list([&] { return compile::Warning{in.string(), in.string()}; });
}

void write_extras(base::BinaryWriter& out, const compile::Binary& binary) {
  out.bytes(binary.jit.ptxas_options);
  out.list(binary.outcomes, [&](const compile::KernelOutcome& outcome) {
    out.bytes(outcome.symbol);
    out.strings(outcome.rules);
    write_refusal(out, outcome.refusal);
    const ptx::LaunchNeeds& needs = outcome.needs;
    out.list(std::array<uint64_t, 4>{needs.added_shared_bytes, needs.must_spill,
                                     needs.leading_shared_bytes, needs.reads_dynamic_size},
             [&](uint64_t need) { out.number(need); });
    out.strings(needs.borrowed_variables);
  });
}

void read_extras(base::BinaryReader& in, compile::Binary& binary) {
  binary.jit.ptxas_options = in.string();
  binary.outcomes = in.list([&] {
    return compile::KernelOutcome{in.string(), in.strings(), read_refusal(in), read_needs(in)};
  });
}

void write_extras(base::BinaryWriter& out, const compile::BuiltModule& built) {
  spec::write_kernel_types(out, built.kernel_types);
  for (const compile::Binary& binary : built.binaries) write_extras(out, binary);
  for (const compile::VariableInfo& variable : built.variables)
    out.number(variable.is_written ? 1 : 0);
}

void read_extras(base::BinaryReader& in, compile::BuiltModule& built) {
  built.kernel_types = spec::read_kernel_types(in);
  for (compile::Binary& binary : built.binaries) read_extras(in, binary);
  for (compile::VariableInfo& variable : built.variables) variable.is_written = in.number() != 0;
}

}  // namespace anysm::jit
