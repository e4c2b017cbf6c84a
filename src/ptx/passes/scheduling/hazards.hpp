#pragma once

#include <optional>
#include <string>
#include <vector>

#include "ptx/analysis/analyses.hpp"

// Below sm_70 a warp runs one arm of a branch at a time, each up to the join, and the lanes of the
// other arms stand still meanwhile. These find the code that this breaks.
namespace anysm::ptx {

struct Hazard {
  StepId step = 0;
  std::string detail;  // follows the instruction's name in the message
};

/// A step that goes on only when another thread has written something.
struct Wait {
  StepId step = 0;
  BlockId loop = kNoNode;  // none for a call of a function that waits
  /// Its address moves on. Such a loop may go round a pool of locks until one is given back.
  bool is_probe = false;
};

/// The polls of loops that read memory again and again until it changes. Inner loops come first.
std::vector<Wait> find_waits(Analysed& code);

/// A wait that a lane of the same warp may have to end, while that lane stands still.
std::optional<Hazard> find_endless_wait(Analysed& code, const std::vector<Wait>& waits);

/// Lanes that part at a branch and then synchronise with each other at two different instructions.
std::optional<Hazard> find_divergent_meeting(Analysed& code);

/// Whether the code suggests that no warp holds parts of several rows of its block.
bool expects_whole_rows(const Flow& flow);
/// Code for the start of a function, which traps in a block of another shape.
Edit check_of(BlockShape shape);

/// Lanes that write and then exit, while the others of their warp go to a barrier.
struct EarlyExits {
  std::optional<Hazard> first;
  /// They have those lanes run first. None if that cannot be done.
  std::vector<Edit> edits;
  /// They trap if lanes part at a branch where it cannot be done, and may not be needed.
  std::vector<Edit> checks{};
};
EarlyExits find_early_exits(Analysed& code);

/// A branch that parts lanes which may then come to one instruction apart, since that is before the
/// branch's join.
struct EarlyMeeting {
  BlockId branch = 0;
  StepId step = 0;
};
/// `steps` are those at which lanes must be together.
std::vector<EarlyMeeting> find_early_meetings(Analysed& code, const std::vector<StepId>& steps);

/// Reroutes branches so that the lanes are together at those meetings. Nothing if that cannot be
/// done.
std::optional<std::vector<Edit>> rejoin_lanes(Analysed& code,
                                              const std::vector<EarlyMeeting>& meetings);

/// Code that traps if a lane was missing where others synchronised, and may then do so itself.
struct Attendance {
  std::optional<Hazard> doubt;  // a call for which that cannot be told
  std::vector<Edit> edits;
};
/// The lanes must rejoin as early as they can already.
Attendance take_attendance(Analysed& code);

}  // namespace anysm::ptx
