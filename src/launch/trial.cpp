#include "launch/trial.hpp"

#include <algorithm>
#include <cstring>
#include <limits>

#include "base/strings.hpp"

namespace anysm::launch {

Trial::Trial(const load::ActiveContext& context, std::vector<Buffer> declared)
    : driver_(context.driver()), context_(context.ref()), declared_(std::move(declared)) {}

Trial::~Trial() {
  if (!driver_.usable()) return;
  for (const Copy& copy : copies_) driver_.memory_free(copy.kept);
  for (const auto& spare : spare_) driver_.memory_free(spare.second);
  for (const cuda::Event event : {start_, end_}) {
    if (event != nullptr) driver_.event_destroy(event);
  }
}

void Trial::begin(double best_seconds, int repeats) {
  for (cuda::Event* event : {&start_, &end_}) {
    if (*event == nullptr) driver_.check(driver_.event_create(event, 0), "make an event");
  }
  driver_.check(driver_.context_synchronize(), "wait for the GPU before a trial");
  best_seconds_ = best_seconds;
  repeats_ = repeats;
  offered_.clear();
  outcome_ = {};
}

// A pointer may also hide in a struct or an integer, so each word of such arguments is looked at.
std::vector<Buffer> Trial::written_by(const LoadedKernel& code, void** arguments) const {
  std::vector<Buffer> written = declared_;
  const std::vector<std::string> types = code.built().parameter_types(code.info());
  for (size_t index = 0; index < types.size(); ++index) {
    const auto type = ParameterType::named(types[index]);
    if (type.pointers == 1 && !type.is_written) continue;
    const auto unknown_memory = [&] {
      return base::Error(
          ANYSM_ERROR_INVALID_ARGUMENT,
          base::format(
              "trials of '{}' may write through parameter {} ({}), and anysm does not know "
              "the size of that memory, so it could not put the data back",
              code.info().display_name(), index + 1, types[index]),
          "name that memory as an output or as scratch, or declare the pointer const");
    };
    if (type.pointers > 1 && declared_.empty()) throw unknown_memory();
    cuda::DevicePointer word = 0;
    for (size_t at = 0; at + sizeof word <= code.info().parameters[index].size; at += sizeof word) {
      std::memcpy(&word, static_cast<const char*>(arguments[index]) + at, sizeof word);
      const auto holds = [&](const Buffer& buffer) { return buffer.holds(word); };
      const size_t before = written.size();
      std::ranges::copy_if(offered_, std::back_inserter(written), holds);
      unsigned long long id = 0;
      if (word == 0 || written.size() > before || std::ranges::any_of(declared_, holds) ||
          (type.pointers == 0 &&
           driver_.pointer_get_attribute(&id, cuda::kPointerBufferId, word) != cuda::kSuccess)) {
        continue;
      }
      throw unknown_memory();
    }
  }
  for (const compile::VariableInfo& variable : code.built().variables) {
    Buffer found;
    if (variable.is_used && variable.is_written &&
        driver_.module_get_global(&found.address, &found.size, code.binary().handle(),
                                  variable.symbol.c_str()) == cuda::kSuccess) {
      written.push_back(found);
    }
  }
  return written;
}

// Up to the end of the array, or else of the allocation that it is in.
std::optional<Buffer> Trial::memory_from(cuda::DevicePointer address) const {
  for (const std::vector<Buffer>* known : {&declared_, &offered_}) {
    for (const Buffer& buffer : *known) {
      if (buffer.holds(address)) return Buffer{address, buffer.address + buffer.size - address};
    }
  }
  Buffer all;
  if (address == 0 ||
      driver_.pointer_get_attribute(&all.address, cuda::kPointerRangeStart, address) !=
          cuda::kSuccess ||
      driver_.pointer_get_attribute(&all.size, cuda::kPointerRangeSize, address) != cuda::kSuccess)
    return std::nullopt;
  return Buffer{address, all.address + all.size - address};
}

// The memory that a launch reaches and that, by its type, may hold pointers.
std::vector<Buffer> Trial::tables_of(const LoadedKernel& code, void** arguments) const {
  std::vector<Buffer> tables;
  std::ranges::copy_if(declared_, std::back_inserter(tables),
                       [](const Buffer& buffer) { return may_hold_address(buffer.element); });
  const std::vector<std::string> types = code.built().parameter_types(code.info());
  for (size_t index = 0; index < types.size(); ++index) {
    const auto type = ParameterType::named(types[index]);
    if (type.pointers == 0 || (type.pointers == 1 && !may_hold_address(type.element))) continue;
    cuda::DevicePointer address = 0;
    std::memcpy(&address, arguments[index], sizeof address);
    if (const std::optional<Buffer> memory = memory_from(address)) tables.push_back(*memory);
  }
  for (const compile::VariableInfo& variable : code.built().variables) {
    Buffer found;
    if (variable.is_used &&
        driver_.module_get_global(&found.address, &found.size, code.binary().handle(),
                                  variable.symbol.c_str()) == cuda::kSuccess)
      tables.push_back(found);
  }
  return tables;
}

// An array's first elements tell what kind it is.
void Trial::check_tables(const LoadedKernel& code, void** arguments,
                         const std::vector<Buffer>& kept) const {
  constexpr size_t kMostBytes = 32 << 10;
  const std::vector<Buffer> tables = tables_of(code, arguments);
  for (const Buffer& table : tables) {
    const std::string bytes = download({table.address, std::min(table.size, kMostBytes)});
    cuda::DevicePointer word = 0;
    for (size_t at = 0; at + sizeof word <= bytes.size(); at += sizeof word) {
      std::memcpy(&word, bytes.data() + at, sizeof word);
      const auto holds = [&](const Buffer& buffer) { return buffer.holds(word); };
      if (std::ranges::any_of(kept, holds) || !memory_from(word)) continue;
      throw base::Error(ANYSM_ERROR_INVALID_ARGUMENT,
                        base::format("trials of '{}' may write through the pointer {:#x}, which is "
                                     "stored in device memory at {:#x}, "
                                     "and anysm does not know the size of what it leads to, so it "
                                     "could not put the data back",
                                     code.info().display_name(), word, table.address + at),
                        "name that memory as an output or as scratch; or, if the pointer is left "
                        "over from earlier use, clear it");
    }
  }
}

void Trial::keep(const Buffer& buffer, cuda::Stream stream) {
  if (buffer.size == 0) return;
  if (!spare_.contains(buffer.size)) {
    cuda::DevicePointer made = 0;
    driver_.check(driver_.memory_allocate(&made, buffer.size),
                  "keep a copy of the data that a trial writes");
    spare_.emplace(buffer.size, made);
  }
  const auto spare = spare_.find(buffer.size);
  driver_.check(driver_.copy_on_stream(spare->second, buffer.address, buffer.size, stream),
                "copy the data that a trial writes");
  copies_.push_back({buffer, spare->second});
  spare_.erase(spare);
}

void Trial::put_back(size_t first, cuda::Stream stream) const {
  for (size_t at = copies_.size(); at-- > first;) {
    const Copy& copy = copies_[at];
    driver_.check(
        driver_.copy_on_stream(copy.original.address, copy.kept, copy.original.size, stream),
        "put back the data that a trial wrote");
  }
}

void Trial::wait(cuda::Result result) {
  try {
    driver_.check(result, "finish the kernel");
  } catch (const base::Error& error) {
    outcome_.fault = error;
    throw;
  }
}

double Trial::time_once(LoadedKernel& code, const anysm_launch& shape, void** arguments) {
  driver_.check(driver_.event_record(start_, shape.stream), "time a kernel");
  try {
    code.launch(shape, arguments);
  } catch (const base::Error& error) {
    if (error.code() == ANYSM_ERROR_LAUNCH) outcome_.misfit = error;
    throw;
  }
  wait(driver_.event_record(end_, shape.stream));
  wait(driver_.stream_synchronize(shape.stream));
  float milliseconds = 0;
  driver_.check(driver_.event_elapsed(&milliseconds, start_, end_), "time a kernel");
  return milliseconds / 1e3;
}

// The last repetition is the launch that the host asked for.
void Trial::launch(LoadedKernel& code, const load::ActiveContext& context,
                   const anysm_launch& shape, void** arguments) {
  constexpr double kClearlySlower = 1.25;
  constexpr double kHopeless = 3;
  constexpr double kLongSeconds = 0.02;    // a first launch's own costs are then small
  constexpr double kEnoughSeconds = 0.01;  // for each repetition that was asked for
  if (context.ref().id != context_.id) {
    throw base::Error(
        ANYSM_ERROR_INVALID_ARGUMENT,
        "a trial was launched on another GPU or context than the one that is being tuned",
        "make the data's GPU the current one before you tune");
  }
  const size_t first = copies_.size();
  const std::vector<Buffer> written = written_by(code, arguments);
  wait(driver_.stream_synchronize(shape.stream));  // which may be filling a table
  check_tables(code, arguments, written);
  for (const Buffer& buffer : written) keep(buffer, shape.stream);
  double least = std::numeric_limits<double>::infinity();
  double spent = 0;
  for (int round = 0; round < repeats_; ++round) {
    if (round > 0) put_back(first, shape.stream);
    const double seconds = time_once(code, shape, arguments);
    least = std::min(least, seconds);
    spent += seconds;
    const double ratio = (outcome_.seconds + least) / best_seconds_;
    if (round == 0 ? ratio > kHopeless && least > kLongSeconds
                   : ratio > kClearlySlower || spent > kEnoughSeconds * repeats_) {
      break;
    }
  }
  outcome_.seconds += least;
  ++outcome_.launches;
}

const Trial::Outcome& Trial::finish() {
  try {
    if (!outcome_.fault) wait(driver_.context_synchronize());
  } catch (const base::Error&) {  // the outcome has it
  }
  return outcome_;
}

bool Trial::has_changed_data() const {
  return std::ranges::any_of(copies_, [&](const Copy& copy) {
    return download(copy.original) != download({copy.kept, copy.original.size});
  });
}

std::string Trial::download(const Buffer& buffer) const {
  std::string bytes(buffer.size, '\0');
  if (buffer.size != 0) {
    driver_.check(driver_.copy(reinterpret_cast<cuda::DevicePointer>(bytes.data()), buffer.address,
                               buffer.size),
                  "read a trial's output");
  }
  return bytes;
}

void Trial::restore() {
  put_back(0, nullptr);
  driver_.check(driver_.context_synchronize(), "put back the data that a trial wrote");
  for (const Copy& copy : copies_) spare_.emplace(copy.original.size, copy.kept);
  copies_.clear();
}

}  // namespace anysm::launch
