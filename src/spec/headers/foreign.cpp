#include "spec/headers/foreign.hpp"

#include <algorithm>
#include <set>

#include "base/error.hpp"
#include "base/os/files.hpp"
#include "base/path.hpp"
#include "base/strings.hpp"
#include "spec/headers/directives.hpp"
#include "spec/headers/standard.hpp"
#include "spec/options.hpp"

namespace anysm::spec {
namespace {

// A name that is missing here is only hashed when it need not be.
constexpr std::string_view kToolkitFolders = " cccl cooperative_groups crt cub cuda nv thrust ";
constexpr std::string_view kToolkitStems =
    " builtin_types channel_descriptor common_functions cooperative_groups cuComplex cuda"
    " cudaTypedefs cuda_awbarrier cuda_awbarrier_helpers cuda_awbarrier_primitives cuda_bf16"
    " cuda_device_runtime_api cuda_fp16 cuda_fp4 cuda_fp6 cuda_fp8 cuda_occupancy cuda_pipeline"
    " cuda_pipeline_helpers cuda_pipeline_primitives cuda_runtime cuda_runtime_api"
    " cuda_surface_types cuda_texture_types curand curand_kernel curand_mtgp32_kernel curand_normal"
    " curand_philox4x32_x curand_uniform device_atomic_functions device_double_functions"
    " device_functions device_launch_parameters device_types driver_functions driver_types"
    " host_config host_defines library_types math_constants math_functions mma"
    " sm_20_atomic_functions sm_20_intrinsics sm_30_intrinsics sm_32_atomic_functions"
    " sm_32_intrinsics sm_35_atomic_functions sm_35_intrinsics sm_60_atomic_functions"
    " sm_61_intrinsics surface_functions surface_indirect_functions surface_types"
    " texture_fetch_functions texture_indirect_functions texture_types vector_functions"
    " vector_types ";

bool is_listed(std::string_view list, std::string_view word) {
  return list.find(base::format(" {} ", word)) != std::string_view::npos;
}

template <class Visit>
void for_each_directive_of(const InputForm& source, Visit visit) {
  for (const Directive& directive : scan_directives(source.bytes)) visit(directive);
  for (const Header& header : source.headers) {
    for (const Directive& directive : scan_directives(header.text)) visit(directive);
  }
}

// A source that includes the names, with all the macros that could steer what they include.
SourceRequest stand_in_for(const Input& input, const std::vector<std::string>& names) {
  SourceRequest request{.name = "foreign.cu", .defines = sort_options(input.options).defines};
  for_each_directive_of(*input.source(), [&](const Directive& directive) {
    if (directive.name == "define") request.text += "#define " + directive.body + '\n';
  });
  for (const std::string& name : names) request.text += "#include <" + name + ">\n";
  return request;
}

}  // namespace

bool is_toolkit_header(std::string_view name) {
  if (const size_t slash = name.find('/'); slash != std::string_view::npos) {
    return is_listed(kToolkitFolders, name.substr(0, slash));
  }
  return (name.ends_with(".h") || name.ends_with(".hpp")) &&
         is_listed(kToolkitStems, name.substr(0, name.rfind('.')));
}

std::vector<std::string> foreign_names(const InputForm& source) {
  std::set<std::string> names;
  const auto add = [&](std::string_view operand) {
    const std::optional<HeaderName> name = parse_header_name(operand);
    if (name && !name->quoted) names.insert(name->path);  // a snapshot quotes only its own
  };
  for_each_directive_of(source, [&](const Directive& directive) {
    constexpr std::string_view kProbe = "__has_include(";
    const std::string_view body = directive.body;
    if (directive.name == "include") add(body);
    for (size_t at = 0; (at = body.find(kProbe, at)) != std::string_view::npos;) {
      add(body.substr(at += kProbe.size()));
    }
  });
  for (const Header& header : source.headers) names.erase(header.name);
  std::erase_if(names, [](const std::string& name) {
    return is_toolkit_header(name) || find_standard_header(name) != nullptr ||
           name.ends_with(kNotFoundMark);
  });
  return {names.begin(), names.end()};
}

HeaderRecord look_up_header(const std::string& name, const std::vector<std::string>& folders) {
  for (const std::string& folder : folders) {
    const std::string path = base::join_path(folder, name);
    if (!base::is_file(path)) continue;
    try {
      return {name, base::hash(base::read_file(path, kMaxHeaderBytes))};
    } catch (const base::Error& error) {
      return {name, base::hash(error.cause())};  // it is there, and unlike any that can be read
    }
  }
  return {name, {}};
}

std::vector<HeaderRecord> foreign_headers(const Input& input,
                                          const std::vector<std::string>& folders) {
  std::vector<std::string> direct = foreign_names(*input.source());
  std::erase_if(direct,
                [](const std::string& name) { return stand_in_kind(name) != StandIn::none; });
  std::set<std::string> names(direct.begin(), direct.end());
  const auto exists = [&](const std::string& name) {
    return look_up_header(name, folders).exists();
  };
  if (std::any_of(direct.begin(), direct.end(), exists)) {
    SourceRequest request = stand_in_for(input, direct);
    request.toolkit_folders = folders;
    const SnapshotResult found = snapshot_source(request);
    for (const auto* paths : {&found.files_read, &found.paths_missed}) {
      for (const std::string& path : *paths) {
        const auto holds_it = [&](const std::string& folder) {
          return path.starts_with(folder + '/');
        };
        const auto folder = std::find_if(folders.rbegin(), folders.rend(), holds_it);
        const std::string name = folder == folders.rend() ? path : path.substr(folder->size() + 1);
        if (!is_toolkit_header(name)) names.insert(name);
      }
    }
  }
  std::vector<HeaderRecord> records;
  records.reserve(names.size());
  for (const std::string& name : names) records.push_back(look_up_header(name, folders));
  return records;
}

}  // namespace anysm::spec
