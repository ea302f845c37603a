// Emits expressions. In a vector loop, those that depend on its variable become vectors.
#pragma once

#include <functional>
#include <map>
#include <optional>
#include <string>
#include <unordered_map>
#include <vector>

#include "codegen/memory.h"
#include "core/language/expr.h"

namespace sptune {

class Expressions {
 public:
  Expressions(llvm::IRBuilderBase& builder, DType compute_type);

  std::map<std::string, llvm::Value*, std::less<>> variables;
  std::map<std::string, Buffer, std::less<>> buffers;

  llvm::Value* value(const Expr& expr);
  /// `load` is a `Load` with one index.
  Access access(const Expr& load);

  /// The lanes of the vector loop that is being emitted, if any.
  const Lanes* lanes() const { return lanes_ ? &*lanes_ : nullptr; }
  bool varies(const Expr& expr) const { return lanes_ && depends_on(expr, lane_variable_); }
  /// `expr` as the first lane sees it.
  Expr first_lane(const Expr& expr) const { return substitute(expr, {{lane_variable_, 0}}); }
  /// A scalar repeated in every lane, or a vector as it is.
  llvm::Value* broadcast(llvm::Value* value);

  using Emit = std::function<void()>;
  /// Emits `body` once for the lanes in [0, end), which are at least one and at most `count`.
  void in_lanes(const std::string& variable, const Expr& end, unsigned count, const Emit& body);
  /// Emits `body` for where `condition` holds, and `otherwise` for where it does not. A vector
  /// condition masks the lanes, and skips a branch that none of them takes.
  void branch(llvm::Value* condition, const Emit& body, const Emit& otherwise);
  /// Emits `body`, whose values do not outlive it.
  void scoped(const Emit& body);

 private:
  llvm::Value* compute(const Expr& expr);
  llvm::Value* read(const Expr& load);
  llvm::Value* read_each_lane(const Expr& load);
  bool is_contiguous(const Expr& index) const;
  Access access(const std::string& buffer, const Expr& index, const Lanes* lanes);
  llvm::Value* binary(const Expr& expr);
  llvm::Value* choose(const Expr& condition, const Expr& if_true, const Expr& if_false);
  llvm::Value* search(const Expr& expr);
  bool needs_branch(const Expr& arm, const std::vector<Expr>& evaluated) const;
  llvm::Type* type_of(Type type, bool vector) const;
  void scalar_branch(llvm::Value* condition, const Emit& body, const Emit& otherwise);

  llvm::IRBuilderBase& b_;
  DType compute_type_;
  std::string lane_variable_;
  Expr lane_end_;
  std::optional<Lanes> lanes_;
  /// Scalars that unrolled code shares, by scope. None depends on a buffer that is written.
  std::vector<std::unordered_map<Expr, llvm::Value*, ExprHash>> known_{1};
  int64_t reads_of_written_ = 0;
  int64_t searches_ = 0;
};

/// Stack memory of the function being built, which becomes registers where indices are constant.
llvm::Value* emit_local(llvm::IRBuilderBase& builder, llvm::Type* type, const std::string& name);

}  // namespace sptune
