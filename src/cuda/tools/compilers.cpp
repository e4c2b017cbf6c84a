#include "cuda/tools/compilers.hpp"

#include <algorithm>
#include <tuple>

namespace anysm::cuda {
namespace {

// A precompiled header serves only the process that made it, and CUB's takes 170 MB.
constexpr ptrdiff_t kMostCopiesOfAHeader = 4;

}  // namespace

Compilers::Turn::~Turn() {
  const std::lock_guard lock(state_.mutex);
  seat_.is_taken = false;
  state_.freed.notify_one();
}

Compilers::Seat* Compilers::free_seat(State& state, const Tool& tool,
                                      std::optional<base::Digest> header) const {
  const auto fitness = [&](const Seat& seat) {
    // ptxas is a program of its own, and leaves the seats with a process to others.
    const bool suits = seat.last_library.empty() == (tool.kind == ToolKind::ptxas);
    return std::tuple(header && seat.header == header, seat.last_library == tool.id, suits);
  };
  Seat* best = nullptr;
  for (Seat& seat : state.seats) {
    if (!seat.is_taken && (best == nullptr || fitness(seat) > fitness(*best))) best = &seat;
  }
  if (best != nullptr) return best;
  if (!state.seats.empty() && state.most_seats == 0) {
    state.most_seats = seats_ != 0 ? seats_ : base::usual_job_count();
  }
  const bool has_room = state.seats.empty() || state.seats.size() < state.most_seats;
  return has_room ? &state.seats.emplace_back() : nullptr;
}

std::optional<Compilers::Turn> Compilers::take_turn(const Tool& tool, base::Limit limit,
                                                    std::optional<base::Digest> header) {
  State& state = state_.get();
  std::unique_lock lock(state.mutex);
  for (; !limit.is_cancelled(); state.freed.wait_for(lock, std::chrono::milliseconds(10))) {
    Seat* seat = free_seat(state, tool, header);
    if (seat == nullptr) continue;
    if (tool.kind != ToolKind::ptxas) seat->last_library = tool.id;
    const auto keeps_it = [&](const Seat& other) { return other.header == header; };
    if (header &&
        std::count_if(state.seats.begin(), state.seats.end(), keeps_it) < kMostCopiesOfAHeader) {
      seat->header = header;
    }
    if (state.expects_stored_headers)
      seat->process.want_addresses(base::Addresses::fixed_if_allowed);
    seat->is_taken = true;
    return std::optional<Turn>(std::in_place, state, *seat);
  }
  return std::nullopt;
}

std::vector<int> Compilers::remembered(const std::string& question,
                                       const std::function<std::vector<int>()>& ask) {
  State& state = state_.get();
  std::unique_lock lock(state.mutex);
  if (const auto known = state.answers.find(question); known != state.answers.end()) {
    return known->second;
  }
  lock.unlock();
  std::vector<int> answer = ask();
  lock.lock();
  return state.answers[question] = std::move(answer);
}

}  // namespace anysm::cuda
