// A template is written as ordinary code that asks for each choice where it needs it. Running it
// gives a schedule, and shows which knobs there are.
#pragma once

#include <map>
#include <string>

#include "core/target.h"
#include "schedule/draft.h"
#include "schedule/templates/space.h"

namespace sptune {

/// By a knob's whole name, `Y.tile`, or by its role, `tile`.
using KnobValues = std::map<std::string, int, std::less<>>;

class Choices {
 public:
  explicit Choices(KnobValues given) : given_(std::move(given)) {}

  /// The given value if the knob offers it, the nearest if the knob is ordered, else `usual`.
  int choose(Knob knob, int usual);

  const Space& asked() const { return asked_; }
  const KnobValues& chosen() const { return chosen_; }

 private:
  KnobValues given_;
  KnobValues chosen_;
  Space asked_;
};

/// Rows with fewer entries than this, on average, spend much of their time on missed branches.
inline constexpr double kShortRowEntries = 12;

/// The knobs of the packing default. Where nothing gains from packing, it packs nothing.
KnobValues packing_guess(const Workload& workload, const Target& target);

/// The parts of the template, one for each phase of steps. Each adds only steps that apply.
/// `factorable` names the structures whose fixed values are row scales times column scales.
void choose_layouts(Draft& draft, Choices& choices, const Target& target, const Names& factorable);
void choose_look_ups(Draft& draft, Choices& choices, const Target& target);
void choose_inlining(Draft& draft, Choices& choices, const Target& target);
void choose_attachments(Draft& draft, Choices& choices, const Target& target);
void choose_loops(Draft& draft, Choices& choices, const Target& target);

}  // namespace sptune
