#include "compile/source/kernel_types.hpp"

#include <algorithm>
#include <set>

#include "base/strings.hpp"
#include "cuda/tool_text.hpp"
#include "cuda/tools/nvrtc_log.hpp"
#include "spec/headers/directives.hpp"
#include "spec/names.hpp"

namespace anysm::compile {
namespace {

constexpr std::string_view kQuestion = "__anysm_type_of";

std::string_view symbol_of_c_kernel(std::string_view qualified) {
  return qualified.substr(qualified.rfind(':') + 1);
}

// Follows the declarations of a text, token by token, and passes over its directives.
class CKernelFinder {
 public:
  explicit CKernelFinder(std::set<std::string>& found) : found_(found) {}

  void take(std::string_view token) {
    is_in_directive_ = token == "#" || (is_in_directive_ && token != "\n");
    if (is_in_directive_ || token == "\n") return;
    if (token == "{") {
      open_scope();
    } else if (token == "}" && scopes_.size() > 1) {
      scopes_.pop_back();
    } else if (token == "(") {
      look_for_kernel();
    }
    declaration_.emplace_back(token);
    if (token == "{" || token == "}" || token == ";") declaration_.clear();
  }

 private:
  struct Scope {
    std::string name = "::";
    bool is_c = false;
  };

  bool has(std::string_view word) const { return std::ranges::count(declaration_, word) != 0; }
  bool is_c() const { return has("\"C\"") || (scopes_.back().is_c && !has("\"C++\"")); }

  void open_scope() {
    Scope scope{scopes_.back().name, is_c()};
    const auto word = std::ranges::find(declaration_, "namespace");
    if (word != declaration_.end() && word + 1 != declaration_.end())
      scope.name += base::join({word + 1, declaration_.end()}, "") + "::";
    scopes_.push_back(std::move(scope));
  }

  // Attributes such as __launch_bounds__ have brackets too.
  void look_for_kernel() {
    if (!has("__global__") || !is_c() || declaration_.back().ends_with("__") ||
        std::ranges::count(declaration_, "(") != std::ranges::count(declaration_, ")")) {
      return;
    }
    found_.insert(scopes_.back().name + declaration_.back());
    declaration_.clear();
  }

  std::set<std::string>& found_;
  std::vector<Scope> scopes_{1};
  std::vector<std::string> declaration_;
  bool is_in_directive_ = false;
};

}  // namespace

KernelTypeQuestions::KernelTypeQuestions(const spec::InputForm& source) {
  std::set<std::string> found;
  const auto search = [&](std::string_view text) {
    if (!cuda::contains(text, "__global__") || !cuda::contains(text, "\"C\"")) return;
    CKernelFinder finder(found);
    spec::for_each_token(text, [&](std::string_view token, size_t) { finder.take(token); });
  };
  search(source.bytes);
  for (const spec::Header& header : source.headers) search(header.text);
  kernels_.assign(found.begin(), found.end());
}

void KernelTypeQuestions::add_to(cuda::NvrtcJob& job) const {
  if (kernels_.empty()) return;
  job.source += base::format("\n\ntemplate <class> __global__ void {}();\n", kQuestion);
  for (const std::string& kernel : kernels_)
    job.name_expressions.push_back(base::format("&{}<decltype({})>", kQuestion, kernel));
}

bool KernelTypeQuestions::withdraw_rejected(std::string& log) {
  const std::string whole = log;
  const size_t asked = kernels_.size();
  bool has_errors = false;
  for (const cuda::NvrtcError& error : cuda::errors_in(whole)) {
    if (!cuda::contains(error.text, kQuestion)) continue;
    has_errors = true;
    log.erase(log.find(error.text), error.text.size());
    std::erase_if(kernels_, [&](const std::string& kernel) {
      return cuda::contains(error.text, base::format("decltype({})", kernel));
    });
  }
  if (has_errors && kernels_.size() == asked) kernels_.clear();
  return kernels_.size() < asked;
}

bool KernelTypeQuestions::add_missed(const ptx::Module& module) {
  std::set<std::string, std::less<>> asked;
  for (const std::string& kernel : kernels_) asked.emplace(symbol_of_c_kernel(kernel));
  const size_t before = kernels_.size();
  for (const ptx::Kernel& kernel : module.kernels()) {
    const bool is_mangled = cuda::contains(kernel.name, "_Z") &&
                            (kernel.name.starts_with("_Z") || kernel.name.starts_with("__nv_"));
    if (!is_mangled && !kernel.parameters.empty() && !asked.contains(kernel.name))
      kernels_.push_back(base::format("::{}", kernel.name));
  }
  return kernels_.size() > before;
}

std::vector<spec::KernelType> KernelTypeQuestions::answers(
    const std::vector<std::string>& lowered_names) const {
  std::vector<spec::KernelType> types;
  auto answer = lowered_names.end() - std::ssize(kernels_);
  for (const std::string& kernel : kernels_) {
    const std::string instance = spec::demangle(*answer++);
    const size_t start = instance.find('<') + 1;
    types.push_back({std::string(symbol_of_c_kernel(kernel)),
                     instance.substr(start, instance.rfind('>') - start)});
  }
  return types;
}

}  // namespace anysm::compile
