#include "base/os/process.hpp"

#include <utility>

namespace anysm::base {

bool Process::send(std::string_view message, const Deadline& deadline) {
  const uint64_t size = message.size();
  return send_bytes({reinterpret_cast<const char*>(&size), sizeof size}, deadline) &&
         send_bytes(message, deadline);
}

std::optional<std::string> Process::receive(const Deadline& deadline) {
  uint64_t size = 0;
  if (!receive_bytes(&size, sizeof size, deadline) || size > 2 * kMaxFileSize) return std::nullopt;
  std::string message(size, '\0');
  if (!receive_bytes(message.data(), size, deadline)) return std::nullopt;
  return message;
}

std::string Process::take_printed() {
  read_printed();
  return std::exchange(printed_, {});
}

ProcessResult run_process(const Command& command) {
  Process process(command);
  const bool stopped = !process.wait(Deadline(command.limit));
  const std::optional<int> status = process.end();
  return {process.take_printed(), stopped, status};
}

}  // namespace anysm::base
