#include "fake_driver/control.hpp"

#include "base/os/system.hpp"
#include "base/strings.hpp"
#include "fake_driver/state.hpp"

namespace anysm::fake {

std::string describe(const Machine& machine) {
  std::string text = base::format("driver={};init={};jit={}", machine.driver, machine.init_error,
                                  machine.jit_error);
  for (const Gpu& gpu : machine.gpus) text += base::format(";gpu={} {}", gpu.sm, gpu.name);
  return text;
}

Machine machine_from_environment() {
  const auto text = base::env("ANYSM_FAKE_DRIVER");
  if (!text) return {};
  Machine machine{{}};
  for (const std::string& part : base::split(*text, ";")) {
    const std::string value = part.substr(part.find('=') + 1);
    const int number = std::stoi(value);
    if (part.starts_with("driver=")) machine.driver = number;
    if (part.starts_with("init=")) machine.init_error = number;
    if (part.starts_with("jit=")) machine.jit_error = number;
    if (part.starts_with("scribble=")) machine.scribbles = number != 0;
    if (part.starts_with("gpu="))
      machine.gpus.push_back({value.substr(value.find(' ') + 1), number});
  }
  return machine;
}

void reset(const Machine& machine) {
  const Locked state;
  State fresh;
  fresh.machine = machine;
  // Hosts start the driver once, remember ids, and may still point at contexts.
  fresh.initialised = state->initialised && machine.init_error == 0;
  fresh.last_id = state->last_id;
  fresh.contexts = std::move(state->contexts);
  for (CUctx_st& context : fresh.contexts) context.alive = false;
  *state = std::move(fresh);
  this_thread() = {};
}

void fail_call(const std::string& function, int nth, int result) {
  const Locked state;
  state->failing_function = function;
  state->calls_until_failure = nth;
  state->failure = result;
}

bool failure_pending() { return Locked()->calls_until_failure > 0; }

int calls(const std::string& function) {
  const Locked state;
  int total = 0;
  for (const auto& count : state->calls) {
    if (function.empty() || function == count.first) total += count.second;
  }
  return total;
}

CUctx_st* create_context(int gpu) { return make_context(*Locked(), gpu); }

void destroy_context(CUctx_st* context) {
  const Locked state;
  empty_context(*state, context);
  context->alive = false;
  std::erase_if(state->primary_contexts,
                [&](const auto& entry) { return entry.second == context; });
  if (this_thread().top() == context) --this_thread().depth;
}

void reset_primary_context(int gpu) {
  const Locked state;
  const auto primary = state->primary_contexts.find(gpu);
  if (primary == state->primary_contexts.end()) return;
  empty_context(*state, primary->second);
  primary->second->id = ++state->last_id;
}

void set_current(CUctx_st* context) {
  ThreadState& thread = this_thread();
  if (thread.depth > 0) --thread.depth;
  if (context != nullptr) thread.stack[thread.depth++] = context;
}

bool is_in_call() { return this_thread().in_call; }

CUctx_st* current_context() { return this_thread().top(); }

CUstream_st* create_stream(CUctx_st* context) {
  const Locked state;
  return &(*add(state->streams) = {context, context->id});
}

void begin_capture(CUstream_st* stream) {
  const Locked state;
  stream->capturing = true;
  stream->spoiled = false;
}

bool end_capture(CUstream_st* stream) {
  const Locked state;
  stream->capturing = false;
  return !stream->spoiled;
}

Live live() {
  const Locked state;
  Live counts{0, 0, static_cast<int>(state->libraries.size()),
              static_cast<int>(state->allocations.size()), static_cast<int>(state->links.size())};
  for (const CUctx_st& context : state->contexts) counts.contexts += context.alive ? 1 : 0;
  for (const auto& owned : state->modules)
    counts.modules += owned.first->library == nullptr ? 1 : 0;
  return counts;
}

std::vector<Load> loads() { return Locked()->loads; }

std::vector<Launch> launches() { return Locked()->launches; }

}  // namespace anysm::fake
