#pragma once

#include <functional>
#include <optional>

#include "ptx/analysis/flow.hpp"

// What instructions, and so functions, do that bears on the progress of other lanes.
namespace anysm::ptx {

inline constexpr uint32_t kAllLanes = 0xffffffff;

struct Effects {
  bool polls = false;  // by other means than counting
  bool counts = false;
  bool pauses = false;
  bool tells_lanes_apart = false;  // its result may differ among lanes whose arguments do not
  bool swaps = false;              // atom.cas
  bool writes = false;             // to memory that others see
  bool releases = false;           // as when a lock is given back
  bool meets = false;              // lanes, in any way
  bool meets_at_barrier = false;
  bool meets_all_lanes = false;    // with a full mask
  bool meets_given_lanes = false;  // with a mask that is a parameter
  bool names_lanes = false;        // as in waits_for_named_lanes(), without asking which are active

  void merge(const Effects& other);
};

/// All that the function called by a step may do.
using CallEffects = std::function<Effects(const Step& call)>;

/// Of the function's own instructions.
Effects effects_of(const Flow& flow);

/// Whether it reads memory in a way that is meant to see another thread's write.
bool is_poll(const Step& step);
bool is_swap(const Step& step);
/// An atomic that adds something, as when a thread takes the next piece of work.
bool is_count(const Flow& flow, const Step& step);
/// A fence or a sleep.
bool is_pause(const Step& step);
/// Whether its result differs among lanes even when its operands do not.
bool tells_lanes_apart(const Step& step);
/// A barrier for the whole block that each lane may reach by a path of its own.
bool is_lane_barrier(const Step& step);
/// A barrier at which the whole block waits.
bool is_block_barrier(const Step& step);
/// An instruction on a matrix that all lanes hold together.
bool is_matrix_step(const Step& step);
/// Whether lanes that run it must do so together.
bool is_meeting(const Step& step);
/// A meeting that, from sm_70 on, lanes may come to by any path, and at any instruction of its
/// kind. One for the lanes that are active there waits for none. Nor is `match.any` taken to:
/// nvdiffrast names the whole warp in one that only some lanes reach, and works with any groups
/// that it finds.
bool waits_for_named_lanes(const Flow& flow, const Step& step);
bool writes_memory(const Step& step);
/// Whether it writes in a way that is meant for another thread's poll.
bool is_signal(const Step& step);
/// Whether it writes as one does who gives a lock back: it stores a constant, clears bits or counts
/// down. With `free`, no other constant counts.
bool may_release(const Flow& flow, const Step& step, std::optional<uint32_t> free = std::nullopt);
/// For an instruction at which the lanes of a mask meet, the operand with that mask.
std::optional<size_t> mask_operand(const Step& step);

}  // namespace anysm::ptx
