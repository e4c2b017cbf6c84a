#pragma once

#include <atomic>
#include <condition_variable>
#include <deque>
#include <functional>
#include <map>
#include <mutex>
#include <optional>
#include <string>
#include <vector>

#include "base/hash.hpp"
#include "base/per_process.hpp"
#include "cuda/tools/compiler_process.hpp"
#include "cuda/tools/waiting_ptxas.hpp"

namespace anysm::cuda {

/// Bounds how many of NVIDIA's tools run at once, and keeps their processes for further jobs. Each
/// job takes one of a fixed number of seats, and each seat has at most one compiler process.
/// Making this starts nothing; destroying it ends the processes. Thread-safe.
class Compilers {
  struct Seat;
  struct State;

 public:
  /// With 0, as many seats as suit the machine.
  explicit Compilers(unsigned seats = 0) : seats_(seats) {}

  /// A seat, until this is destroyed.
  class Turn {
   public:
    Turn(State& state, Seat& seat) : state_(state), seat_(seat) {}
    ~Turn();
    Turn(const Turn&) = delete;
    Turn& operator=(const Turn&) = delete;

    CompilerProcess& process() const { return seat_.process; }
    /// Whether this seat is one of those that keep this precompiled header.
    bool keeps(base::Digest header) const { return seat_.header == header; }

   private:
    State& state_;
    Seat& seat_;
  };

  /// Waits for a free seat: if it can, one whose process has the header, or else the tool. The
  /// wait does not count against the time limit. Nothing if the work is cancelled meanwhile.
  std::optional<Turn> take_turn(const Tool& tool, base::Limit limit,
                                std::optional<base::Digest> header = {});

  /// Spares a compile with a stored header a second start of the process that was asked for its
  /// SMs.
  void expect_stored_headers() { state_.get().expects_stored_headers = true; }
  WaitingPtxas& waiting_ptxas() { return state_.get().waiting_ptxas; }

  /// What `ask` gave the first time that it answered this question. What it throws is not kept.
  std::vector<int> remembered(const std::string& question,
                              const std::function<std::vector<int>()>& ask);

 private:
  struct Seat {
    CompilerProcess process;
    bool is_taken = false;
    std::string last_library;
    std::optional<base::Digest> header;
  };
  struct State {
    std::mutex mutex;
    std::condition_variable freed;
    std::deque<Seat> seats;
    unsigned most_seats = 0;  // worked out when a second is wanted
    std::map<std::string, std::vector<int>> answers;
    std::atomic<bool> expects_stored_headers = false;
    WaitingPtxas waiting_ptxas;
  };

  Seat* free_seat(State& state, const Tool& tool, std::optional<base::Digest> header) const;

  unsigned seats_;
  base::PerProcess<State> state_;
};

}  // namespace anysm::cuda
