#include "compile/source/given_headers.hpp"

#include <algorithm>
#include <set>

#include "base/os/files.hpp"
#include "base/path.hpp"
#include "base/strings.hpp"
#include "spec/headers/directives.hpp"
#include "spec/headers/standard.hpp"

namespace anysm::compile {
namespace {

constexpr std::string_view kCppFolder = "std/";

using HeaderNames = std::set<std::string, std::less<>>;

// The C++ headers are kept under another name than their own: see spec::standard_headers().
std::string stand_in_name(std::string_view name) {
  return base::format("{}{}", name.ends_with(".h") ? "" : kCppFolder, name);
}

// Leads each #include of a stand-in to it. __has_include must not find one, since code that asks
// has another way that suits a GPU better.
std::string with_stand_ins(std::string_view text, const HeaderNames& own) {
  const auto stand_in_at = [&](std::string_view operand) {
    auto name = spec::parse_header_name(operand);
    const bool is_one = name && !name->quoted && !own.contains(name->path) &&
                        spec::stand_in_kind(name->path) != spec::StandIn::none;
    return is_one ? std::move(name->path) : std::string();
  };
  constexpr std::string_view kProbe = "__has_include(";
  std::string result;
  size_t copied = 0;
  for (const spec::Directive& directive : spec::scan_directives(text)) {
    std::string body = directive.body;
    if (directive.name == "include" && !stand_in_at(body).empty()) {
      body = base::format("<{}>", stand_in_name(stand_in_at(body)));
    }
    for (size_t at = 0; (at = body.find(kProbe, at)) != std::string::npos; ++at) {
      const std::string name = stand_in_at(std::string_view(body).substr(at + kProbe.size()));
      if (!name.empty()) body.replace(at, kProbe.size() + name.size() + 2, "(0");
    }
    if (body == directive.body) continue;
    result += text.substr(copied, directive.begin - copied);
    result += base::format("#{} {}", directive.name, body);
    result.append(std::count(text.begin() + directive.begin, text.begin() + directive.end, '\n'),
                  '\n');
    copied = directive.end;
  }
  return result += text.substr(copied);
}

// -I/usr/include, given for glm, also brings the host's C headers, which NVRTC cannot read. Empty
// for any other header.
std::string in_place_of_glibc(const spec::Header& header) {
  constexpr size_t kNoticeBytes = 400;
  if (!header.name.starts_with("./") ||
      header.text.substr(0, kNoticeBytes).find("part of the GNU C Library") == std::string::npos) {
    return "";
  }
  const std::string name = header.name.substr(2, header.name.find(' ') - 2);
  const bool is_known = spec::find_standard_header(name) != nullptr ||
                        spec::stand_in_kind(name) != spec::StandIn::none;
  return is_known ? base::format("#include <{}>\n", name) : "";
}

std::string namesake_in_libcudacxx(std::string_view name) {
  // libcu++ stops with an #error in these on older GPUs.
  const int lowest = name == "barrier" || name == "latch" || name == "semaphore" ? 700
                     : name == "atomic"                                          ? 600
                                                                                 : 0;
  return base::format(
      "#if __CUDA_ARCH__ >= {0} && __has_include(<cuda/std/{1}>)\n#include <cuda/std/{1}>\n"
      "#elif __has_include(<cuda/std/__{1}_>)\n#include <cuda/std/__{1}_>\n{2}#endif\n",
      lowest, name,
      name == "atomic" ? "#else\nnamespace std { template <class> struct atomic; }\n" : "");
}

std::string stand_in_text(std::string_view name) {
  const spec::StandIn kind = spec::stand_in_kind(name);
  return kind == spec::StandIn::host_only   ? "#include <anysm/host_only.h>\n"
         : kind == spec::StandIn::sys_types ? "#include <anysm/sys_types.h>\n"
                                            : "\n";
}

std::vector<cuda::NvrtcHeader> standard_texts(StandardHeaders standard) {
  std::vector<cuda::NvrtcHeader> headers;
  for (const spec::StandardHeader& file : spec::standard_headers()) {
    headers.push_back({std::string(file.name), std::string(file.text)});
  }
  for (const std::string& name : spec::stand_in_names()) {
    headers.push_back({stand_in_name(name), stand_in_text(name)});
  }
  for (cuda::NvrtcHeader& header : headers) {
    const std::string_view name = header.name;
    if (standard == StandardHeaders::blank && name != "anysm/cub.cuh") header.text = "\n";
    // libcu++'s <cassert> and its like only define the same macros again.
    const bool has_more = name.starts_with(kCppFolder) && !name.ends_with(".h") &&
                          name != "std/cassert" && name != "std/cfloat" && name != "std/cstddef";
    if (standard == StandardHeaders::with_libcudacxx && has_more) {
      header.text += namesake_in_libcudacxx(name.substr(kCppFolder.size()));
    }
  }
  return headers;
}

}  // namespace

void give_headers(const spec::InputForm& source, const std::vector<std::string>& folders,
                  StandardHeaders standard, cuda::NvrtcJob& job) {
  const auto toolkit_has = [&](const char* name) {
    return std::any_of(folders.begin(), folders.end(), [&](const std::string& folder) {
      return base::is_file(base::join_path(folder, name));
    });
  };
  HeaderNames own;
  for (const spec::Header& header : source.headers) own.insert(header.name);
  job.source = with_stand_ins(source.bytes, own);
  for (const spec::Header& header : source.headers) {
    const std::string ours = in_place_of_glibc(header);
    job.headers.push_back({header.name, ours.empty() ? with_stand_ins(header.text, own) : ours});
  }
  const auto add = [&](cuda::NvrtcHeader header) {
    if (!own.contains(header.name)) job.headers.push_back(std::move(header));
  };

  // The toolkit's own headers get ours under the plain names, unless its libcu++ is so old that it
  // means its neighbours by them.
  const bool has_libcudacxx = toolkit_has("cuda/std/type_traits");
  const bool takes_plain_names =
      !has_libcudacxx || toolkit_has("cuda/std/__tuple_dir/tuple_size.h");
  for (cuda::NvrtcHeader& header : standard_texts(standard)) {
    if (takes_plain_names && header.name.starts_with(kCppFolder) && !header.name.ends_with(".h")) {
      add({header.name.substr(kCppFolder.size()), base::format("#include <{}>\n", header.name)});
    }
    add(std::move(header));
  }
  if (toolkit_has("cub/cub.cuh")) add({"cub/cub.cuh", "#include <anysm/cub.cuh>\n"});
  for (const std::string& folder : folders) job.options.push_back("-I" + folder);

  // PyTorch's wheels bring NVRTC and CUDA's headers, but not libcu++. Cooperative groups can do
  // without it, but for <nv/target>, whose macros NVRTC has built in.
  if (has_libcudacxx || own.contains("nv/target")) return;
  add({"nv/target", "\n"});
  job.options.emplace_back("-D_CG_LIMIT_INCLUDED_DEPENDENCIES");
}

}  // namespace anysm::compile
