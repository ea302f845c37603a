// Turns a statement into stages of one reduction each.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "core/language/program.h"

namespace sptune {

/// A statement's reductions. In its expressions each stands as a load from its key here, indexed
/// by the outer variables that it uses.
using Reductions = std::map<std::string, Reduction, std::less<>>;

/// Appends `stage`, whose value may hold any of `reductions`, after the temporaries that it needs.
void add_stages(Program& program, Stage stage, const Reductions& reductions);

/// An operand with an axis for each variable. Throws `Error` unless the variables that walk come
/// first and descend one structure from its top.
Operand operand_over(const Program& program, const Stage& stage);

/// Throws `Error` if there are too many.
void add_operand(Program& program, Operand operand);

/// The variables that a reduction uses and does not bind.
Names outer_variables(const Reduction& reduction);

/// Removes the temporaries that no output depends on.
void drop_unread_temporaries(Program& program);

}  // namespace sptune
