#include "schedule/nest/passes.h"

namespace sptune {

void prune_parameters(LoopNest& nest) {
  Names used;
  const auto note = [&](const Expr& node) { used.insert(node->name); };
  for (Launch& launch : nest.launches) {
    visit(launch.body, [&](Stmt& stmt) {
      for (const Expr* expr : expressions_of(stmt)) visit(*expr, note);
    });
    if (!launch.geometry) continue;
    for (const Expr& blocks : launch.geometry->blocks) visit(blocks, note);
  }
  for (const auto& [name, parameter] : nest.parameters) {
    if (!used.contains(name)) continue;
    const Source::Kind kind = parameter.source.kind;
    if (kind == Source::Kind::Size) used.insert(parameter.source.of);
    if (kind == Source::Kind::Workspace || kind == Source::Kind::ThreadWorkspace) {
      visit(product(parameter.shape), note);
    }
  }
  std::erase_if(nest.parameters, [&](const auto& entry) { return !used.contains(entry.first); });
}

}  // namespace sptune
