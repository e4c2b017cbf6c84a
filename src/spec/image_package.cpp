#include "spec/image_package.hpp"

#include <algorithm>

#include "base/error.hpp"
#include "base/strings.hpp"
#include "base/text.hpp"
#include "spec/options.hpp"

namespace anysm::spec {
namespace {

Input input_of(const cuda::Image::Members& members, const std::string& image,
               std::vector<std::string> options) {
  Input input;
  for (const cuda::FatbinMember& member : members) {
    if (member.kind != cuda::MemberKind::ptx) continue;
    if (input.forms.empty()) {
      const std::vector<std::string> recorded = recorded_options(member.options);
      options.insert(options.begin(), recorded.begin(), recorded.end());
    }
    input.forms.push_back({FormKind::ptx, "embedded.ptx",
                           member.entry.empty()
                               ? base::clean_text(std::string(member.payload), image)
                               : cuda::write_fatbin(member.entry),
                           member.sm});
  }
  if (input.forms.empty()) {  // an object without PTX can still be linked where its cubins fit
    cuda::MemberReader reader(image);
    for (const cuda::FatbinMember& member : members) {
      if (member.kind != cuda::MemberKind::cubin) continue;
      input.forms.push_back({FormKind::cubin, "embedded.cubin", reader.extract(member), member.sm});
    }
  }
  if (input.forms.empty()) {
    throw base::Error(ANYSM_ERROR_UNSUPPORTED,
                      base::format("a part of '{}' has neither PTX nor machine code", image),
                      "build it without -dlto");
  }
  input.options = sort_options(options).nvrtc;
  return input;
}

}  // namespace

std::shared_ptr<const Package> image_package(const cuda::Image& image, BuildFlags flags,
                                             const std::vector<std::string>& options) {
  ResolvedSpec spec{image.name(), {{"PTX", {}, {}}}, {}, flags};
  std::vector<Input>& inputs = spec.variants[0].inputs;
  for (const cuda::Image::Members* members : image.inputs()) {
    inputs.push_back(input_of(*members, image.name(), options));
  }
  // A running program lists its objects in another order than its file has them.
  std::sort(inputs.begin(), inputs.end(),
            [](const Input& a, const Input& b) { return a.forms[0].bytes < b.forms[0].bytes; });
  spec.flags.is_image = true;
  spec.flags.always_link |= inputs.size() > 1;
  return std::make_shared<Package>(std::move(spec));
}

std::shared_ptr<const Package> empty_package() {
  return image_package({"the empty module", ".version 6.0\n.target sm_35\n.address_size 64\n"}, {});
}

}  // namespace anysm::spec
