// The parts of the template that differ on a GPU.
#pragma once

#include <vector>

#include "schedule/templates/choices.h"

namespace sptune {

/// The default, then one config from each region in which winners are expected.
std::vector<KnobValues> gpu_guesses();

/// The lengths that long rows may be cut to, the usual one first. 0 leaves them whole.
std::vector<int> gpu_piece_entries(const SparseTensor& matrix, const Gpu& gpu);

/// Sizes the windows of every layout for one block each.
void choose_windows(Draft& draft, Choices& choices);

/// Computes `stage` inside `host` if each team of the host's threads then needs just one of its
/// results, which it keeps in a register.
void attach_to_team(Draft& draft, const Stage& stage, const Stage& host);

void choose_gpu_loops(Draft& draft, Choices& choices, const Target& target);

}  // namespace sptune
