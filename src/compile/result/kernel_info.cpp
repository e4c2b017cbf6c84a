#include "compile/result/kernel_info.hpp"

#include <algorithm>
#include <map>
#include <mutex>

#include "base/strings.hpp"
#include "spec/encoding.hpp"

namespace anysm::compile {
namespace {

void write_kernel(base::BinaryWriter& out, const KernelInfo& kernel) {
  out.bytes(kernel.symbol);
  out.bytes(kernel.name);
  out.list(kernel.parameters, [&](const KernelParameter& parameter) {
    out.bytes(parameter.name);
    out.number(parameter.offset);
    out.number(parameter.size);
    out.number(parameter.alignment);
  });
  out.number(kernel.group);
  out.strings(kernel.rules);
  out.number(kernel.refusal ? kernel.refusal->code() : ANYSM_OK);
  if (!kernel.refusal) return;
  out.bytes(kernel.refusal->cause());
  out.bytes(kernel.refusal->fix());
}

KernelInfo read_kernel(base::BinaryReader& in) {
  KernelInfo kernel{in.string(), in.string(), in.list([&] {
                      return KernelParameter{in.string(), in.number(), in.number(), in.number()};
                    }),
                    in.number(), in.strings()};
  if (const anysm_status code = spec::read_enum(in, ANYSM_ERROR_SPLIT_STATE); code != ANYSM_OK) {
    kernel.refusal = base::Error{code, in.string(), in.string()};
  }
  return kernel;
}

// What is left of a kernel that is read without being kept.
struct SkippedKernel {
  size_t parameters = 0;
  size_t group = 0;
  bool is_refused = false;
};

SkippedKernel skip_kernel(base::BinaryReader& in) {
  in.bytes();
  in.bytes();
  SkippedKernel kernel{in.number_up_to(in.rest().size())};
  for (size_t i = 0; i < kernel.parameters; ++i) {
    in.bytes();
    for (int field = 0; field < 3; ++field) in.number();
  }
  kernel.group = in.number();
  for (uint64_t rules = in.number_up_to(in.rest().size()); rules > 0; --rules) in.bytes();
  kernel.is_refused = spec::read_enum(in, ANYSM_ERROR_SPLIT_STATE) != ANYSM_OK;
  for (int text = 0; kernel.is_refused && text < 2; ++text) in.bytes();
  return kernel;
}

void set_parameter_kinds(KernelInfo& kernel, std::string_view kinds, size_t first) {
  for (KernelParameter& parameter : kernel.parameters) {
    const char kind = first < kinds.size() ? kinds[first++] : '0';
    parameter.is_float = kind == '1';
    parameter.is_integer = kind == '2';
  }
}

}  // namespace

std::optional<base::Error> KernelInfo::obstacle_on(const arch::Target& target) const {
  constexpr uint64_t kUsualParameterBytes = 4096;
  constexpr uint64_t kMostParameterBytes = 32764;
  constexpr arch::Cuda kDriverForMore{12, 1};
  if (refusal) return refusal;
  uint64_t bytes = 0;
  for (const KernelParameter& parameter : parameters) {
    const uint64_t alignment = std::max<uint64_t>(parameter.alignment, 1);
    bytes = std::max(parameter.offset, (bytes + alignment - 1) / alignment * alignment) +
            parameter.size;
  }
  if (bytes <= kUsualParameterBytes) return std::nullopt;
  const auto too_many = [&](anysm_status code, const char* rule, const char* other_fix) {
    return base::Error(
        code, base::format("'{}' has {} bytes of parameters; {}", display_name(), bytes, rule),
        base::format("{}pass the data through a pointer", other_fix));
  };
  if (bytes > kMostParameterBytes)
    return too_many(ANYSM_ERROR_UNSUPPORTED, "the limit is 32764", "");
  if (target.feature_sm().number < 70) {
    return too_many(ANYSM_ERROR_UNSUPPORTED, "more than 4096 need sm_70 or newer", "");
  }
  if (target.driver.value_or(kDriverForMore) >= kDriverForMore) return std::nullopt;
  return too_many(ANYSM_ERROR_DRIVER_TOO_OLD, "more than 4096 need driver 530 or newer",
                  "update the NVIDIA driver, or ");
}

struct KernelTable::Encoded {
  struct Record {
    uint32_t offset;  // an entry is smaller than 4 GiB
    uint32_t first_parameter;
  };

  base::BinaryReader reader(size_t index) const {
    return base::BinaryReader(table.substr(records[index].offset));
  }

  KernelInfo decode(size_t index) const {
    base::BinaryReader in = reader(index);
    KernelInfo kernel = read_kernel(in);
    set_parameter_kinds(kernel, kinds, records[index].first_parameter);
    return kernel;
  }

  const KernelInfo* single(size_t index) {
    const std::lock_guard lock(mutex);
    auto found = singles.find(index);
    if (found == singles.end()) found = singles.emplace(index, decode(index)).first;
    return &found->second;
  }

  std::shared_ptr<const std::string> entry;
  std::string_view table;
  std::string_view kinds;
  std::vector<Record> records;
  std::vector<size_t> refused;
  size_t highest_group = 0;

  std::mutex mutex;
  std::map<size_t, KernelInfo> singles;
  Kernels all;
};

KernelTable KernelTable::read(base::BinaryReader& in, std::shared_ptr<const std::string> entry) {
  const auto decode_all = [&] { return KernelTable(in.list([&] { return read_kernel(in); })); };
  if (!entry) return decode_all();
  base::BinaryReader ahead = in;
  auto encoded = std::make_shared<Encoded>();
  encoded->table = ahead.rest();
  const uint64_t count = ahead.number_up_to(ahead.rest().size());
  encoded->records.reserve(count);
  const auto offset = [&] { return encoded->table.size() - ahead.rest().size(); };
  for (size_t index = 0, parameters = 0; index < count; ++index) {
    encoded->records.push_back(
        {static_cast<uint32_t>(offset()), static_cast<uint32_t>(parameters)});
    const SkippedKernel kernel = skip_kernel(ahead);
    parameters += kernel.parameters;
    encoded->highest_group = std::max(encoded->highest_group, kernel.group);
    if (kernel.is_refused) encoded->refused.push_back(index);
  }
  if (offset() < entry->size() / 2) return decode_all();
  in = ahead;
  encoded->entry = std::move(entry);
  KernelTable table;
  table.encoded_ = std::move(encoded);
  return table;
}

void KernelTable::write(base::BinaryWriter& out) const {
  out.list(all(), [&](const KernelInfo& kernel) { write_kernel(out, kernel); });
}

void KernelTable::read_parameter_kinds(base::BinaryReader& in) {
  const std::string_view kinds = in.bytes();
  if (encoded_) encoded_->kinds = kinds;
  size_t first = 0;
  for (KernelInfo& kernel : kernels_) {
    set_parameter_kinds(kernel, kinds, first);
    first += kernel.parameters.size();
  }
}

void KernelTable::write_parameter_kinds(base::BinaryWriter& out) const {
  std::string kinds;
  for (const KernelInfo& kernel : all()) {
    for (const KernelParameter& parameter : kernel.parameters)
      kinds += parameter.is_float ? '1' : parameter.is_integer ? '2' : '0';
  }
  out.bytes(kinds.substr(0, kinds.find_last_not_of('0') + 1));
}

size_t KernelTable::size() const { return encoded_ ? encoded_->records.size() : kernels_.size(); }

bool KernelTable::has_groups_below(size_t count) const {
  if (encoded_) return encoded_->highest_group < count;
  return std::all_of(kernels_.begin(), kernels_.end(),
                     [&](const KernelInfo& kernel) { return kernel.group < count; });
}

std::vector<const KernelInfo*> KernelTable::named(std::string_view name) const {
  std::vector<const KernelInfo*> found;
  if (name.empty()) return found;
  for (const KernelInfo& kernel : kernels_) {
    if (kernel.symbol == name || kernel.name == name) found.push_back(&kernel);
  }
  for (size_t index = 0; encoded_ && index < encoded_->records.size(); ++index) {
    base::BinaryReader in = encoded_->reader(index);
    const std::string_view symbol = in.bytes();
    if (symbol == name || in.bytes() == name) found.push_back(encoded_->single(index));
  }
  return found;
}

std::vector<const KernelInfo*> KernelTable::refused() const {
  std::vector<const KernelInfo*> found;
  for (const KernelInfo& kernel : kernels_) {
    if (kernel.refusal) found.push_back(&kernel);
  }
  if (!encoded_) return found;
  for (const size_t index : encoded_->refused) found.push_back(encoded_->single(index));
  return found;
}

const KernelTable::Kernels& KernelTable::all() const {
  if (!encoded_) return kernels_;
  const std::lock_guard lock(encoded_->mutex);
  encoded_->all.reserve(size());
  while (encoded_->all.size() < size())
    encoded_->all.push_back(encoded_->decode(encoded_->all.size()));
  return encoded_->all;
}

KernelTable::Kernels& KernelTable::edit() {
  if (encoded_) kernels_ = all();
  encoded_.reset();
  return kernels_;
}

}  // namespace anysm::compile
