#include "codegen/expressions.h"

#include <llvm/IR/IRBuilder.h>

#include <algorithm>

#include "codegen/arithmetic.h"
#include "core/error.h"
#include "schedule/nest/loop_nest.h"

namespace sptune {
namespace {

using llvm::Value;

bool is_vector(const Value* value) { return value->getType()->isVectorTy(); }

llvm::BasicBlock* new_block(llvm::IRBuilderBase& builder, const char* name) {
  return llvm::BasicBlock::Create(builder.getContext(), name,
                                  builder.GetInsertBlock()->getParent());
}

Value* integer_op(llvm::IRBuilderBase& builder, Op op, Value* a, Value* b) {
  switch (op) {
    case Op::Add: return builder.CreateAdd(a, b);
    case Op::Sub: return builder.CreateSub(a, b);
    case Op::Mul: return builder.CreateMul(a, b);
    case Op::Div: return builder.CreateUDiv(a, b);
    case Op::Mod: return builder.CreateURem(a, b);
    case Op::Min: return builder.CreateBinaryIntrinsic(llvm::Intrinsic::smin, a, b);
    case Op::Max: return builder.CreateBinaryIntrinsic(llvm::Intrinsic::smax, a, b);
    case Op::Less: return builder.CreateICmpSLT(a, b);
    case Op::LessEqual: return builder.CreateICmpSLE(a, b);
    default: return builder.CreateICmpEQ(a, b);
  }
}

Value* real_op(llvm::IRBuilderBase& builder, Op op, Value* a, Value* b) {
  switch (op) {
    case Op::Sub: return builder.CreateFSub(a, b);
    case Op::Div: return builder.CreateFDiv(a, b);
    case Op::Less: return builder.CreateFCmpOLT(a, b);
    case Op::LessEqual: return builder.CreateFCmpOLE(a, b);
    case Op::Equal: return builder.CreateFCmpOEQ(a, b);
    default: return emit_merge(builder, op, a, b);
  }
}

}  // namespace

Value* emit_local(llvm::IRBuilderBase& builder, llvm::Type* type, const std::string& name) {
  const llvm::IRBuilderBase::InsertPointGuard restore(builder);
  builder.SetInsertPointPastAllocas(builder.GetInsertBlock()->getParent());
  llvm::AllocaInst* local = builder.CreateAlloca(type, nullptr, name);
  local->setAlignment(llvm::Align(64));
  return local;
}

Expressions::Expressions(llvm::IRBuilderBase& builder, DType compute_type)
    : b_(builder), compute_type_(compute_type) {}

Value* Expressions::value(const Expr& expr) {
  if (expr->args.empty()) return compute(expr);
  for (const auto& scope : known_) {
    if (const auto found = scope.find(expr); found != scope.end()) return found->second;
  }
  const int64_t reads_before = reads_of_written_;
  Value* result = compute(expr);
  if (reads_of_written_ == reads_before && !is_vector(result)) known_.back()[expr] = result;
  return result;
}

Value* Expressions::compute(const Expr& expr) {
  const std::vector<Expr>& args = expr->args;
  switch (expr->op) {
    case Op::Constant:
      return expr->type == Type::Real
                 ? llvm::ConstantFP::get(type_of(Type::Real, false), expr->real)
                 : llvm::ConstantInt::get(type_of(expr->type, false), expr->integer);
    case Op::Var: return variables.at(expr->name);
    case Op::Load: {
      reads_of_written_ += buffers.at(expr->name).written ? 1 : 0;
      return read(expr);
    }
    case Op::And: return choose(args[0], args[1], boolean(false));
    case Op::Or: return choose(args[0], boolean(true), args[1]);
    case Op::Select: return choose(args[0], args[1], args[2]);
    case Op::Not: return b_.CreateNot(value(args[0]));
    case Op::ToReal: return b_.CreateSIToFP(value(args[0]), type_of(Type::Real, varies(expr)));
    case Op::Neg: return b_.CreateFNeg(value(args[0]));
    case Op::Abs: return b_.CreateUnaryIntrinsic(llvm::Intrinsic::fabs, value(args[0]));
    case Op::Sqrt: return b_.CreateUnaryIntrinsic(llvm::Intrinsic::sqrt, value(args[0]));
    case Op::Exp:
    case Op::Log:
    case Op::Tanh:
    case Op::Sigmoid: return emit_function(b_, expr->op, value(args[0]));
    case Op::Tile: return value(minimum(args[0], args[1]));
    case Op::Search: return search(expr);
    case Op::Aligned:
      return b_.CreateIsNull(
          b_.CreateAnd(b_.CreatePtrToInt(buffers.at(expr->name).base, b_.getInt64Ty()), 63));
    default: SPTUNE_ASSERT(expr->op >= Op::Add && expr->op <= Op::Equal); return binary(expr);
  }
}

Value* Expressions::binary(const Expr& expr) {
  Value* left = value(expr->args[0]);
  Value* right = value(expr->args[1]);
  const bool integers = expr->args[0]->type == Type::Int;
  if (integers && (expr->op == Op::Div || expr->op == Op::Mod) && is_vector(right)) {
    // A masked lane may hold 0.
    right = b_.CreateBinaryIntrinsic(llvm::Intrinsic::umax, right, broadcast(b_.getInt64(1)));
  }
  if (is_vector(left) || is_vector(right)) {
    left = broadcast(left);
    right = broadcast(right);
  }
  return (integers ? integer_op : real_op)(b_, expr->op, left, right);
}

/// Lanes that read within a short window, in a constant pattern, load it once and shuffle.
Value* Expressions::read(const Expr& load) {
  const Expr& index = load->args[0];
  if (!varies(index) || is_contiguous(index)) return emit_load(b_, access(load));
  const bool whole = may_ignore_mask({.buffer = buffers.at(load->name), .lanes = lanes()});
  const auto count = static_cast<int>(whole ? lanes_->count : lanes_->leading);
  auto offsets =
      count > 0 ? offsets_along(index, lane_variable_, count, std::min<int>(2 * count, kMaxLanes))
                : std::nullopt;
  if (!offsets) return lanes_->conditional ? emit_load(b_, access(load)) : read_each_lane(load);
  const Lanes window{static_cast<unsigned>(std::ranges::max(*offsets) + 1)};
  offsets->resize(lanes_->count, 0);
  return b_.CreateShuffleVector(emit_load(b_, access(load->name, first_lane(index), &window)),
                                *offsets);
}

/// Faster than a gather instruction on most chips. Lanes past the end read what the last one does.
Value* Expressions::read_each_lane(const Expr& load) {
  const auto count = as_constant(lane_end_);
  Value* result = llvm::Constant::getNullValue(type_of(load->type, true));
  for (int lane = 0; lane < count.value_or(lanes_->count); ++lane) {
    const Expr at = count || lane == 0 ? lane : minimum(lane, lane_end_ - 1);
    result = b_.CreateInsertElement(result, value(substitute(load, {{lane_variable_, at}})), lane);
  }
  return result;
}

bool Expressions::is_contiguous(const Expr& index) const {
  if (const auto stride = stride_along(index, lane_variable_)) return stride == 1;
  const auto count = static_cast<int>(lanes_->count);
  const auto offsets = offsets_along(index, lane_variable_, count, count);
  return offsets && std::ranges::adjacent_find(*offsets, std::greater_equal()) == offsets->end();
}

Access Expressions::access(const Expr& load) {
  const Expr& index = load->args[0];
  if (!varies(index)) return access(load->name, index, nullptr);
  return access(load->name, is_contiguous(index) ? first_lane(index) : index, lanes());
}

Access Expressions::access(const std::string& buffer, const Expr& index, const Lanes* lanes) {
  Access result{.buffer = buffers.at(buffer), .lanes = lanes};
  // A constant is added last, so that it becomes the instruction's displacement.
  const bool displaced = index->op == Op::Add && as_constant(index->args[1]);
  llvm::Type* element = stored_type(b_, result.buffer.dtype);
  result.address = result.buffer.base;
  for (const Expr& part : displaced ? index->args : std::vector{index}) {
    result.address = b_.CreateGEP(element, result.address, value(part));
  }
  return result;
}

/// Whether `arm` could fault where its condition fails.
bool Expressions::needs_branch(const Expr& arm, const std::vector<Expr>& evaluated) const {
  if (std::ranges::find(evaluated, arm) != evaluated.end()) return false;
  if (arm->op == Op::Load) {
    const auto* local = llvm::dyn_cast<llvm::AllocaInst>(buffers.at(arm->name).base);
    const int64_t index = as_constant(first_lane(arm->args[0])).value_or(-1);
    const int64_t stride = stride_along(arm->args[0], lane_variable_).value_or(-1);
    return !local || index < 0 || stride < 0 || stride > 1 ||
           index + kMaxLanes >=
               static_cast<int64_t>(local->getAllocatedType()->getArrayNumElements());
  }
  const bool divides = arm->type == Type::Int && (arm->op == Op::Div || arm->op == Op::Mod);
  return divides || std::ranges::any_of(
                        arm->args, [&](const Expr& arg) { return needs_branch(arg, evaluated); });
}

Value* Expressions::choose(const Expr& condition, const Expr& if_true, const Expr& if_false) {
  const bool vector = varies(condition) || varies(if_true) || varies(if_false);
  const auto arm = [&](const Expr& expr) { return vector ? broadcast(value(expr)) : value(expr); };
  Value* holds = value(condition);
  std::vector<Expr> evaluated;
  visit_certain(condition, [&](const Expr& node) { evaluated.push_back(node); });
  if (!needs_branch(if_true, evaluated) && !needs_branch(if_false, evaluated)) {
    Value* first = arm(if_true);
    return b_.CreateSelect(holds, first, arm(if_false));
  }

  llvm::Type* type = type_of(if_true->type, vector);
  Value* result = emit_local(b_, type, "chosen");
  b_.CreateStore(llvm::Constant::getNullValue(type), result);
  const auto assign = [&](const Expr& expr) {
    Value* chosen = arm(expr);
    if (is_vector(holds))
      chosen = b_.CreateSelect(lanes_->mask, chosen, b_.CreateLoad(type, result));
    b_.CreateStore(chosen, result);
  };
  branch(holds, [&] { assign(if_true); }, [&] { assign(if_false); });
  return b_.CreateLoad(type, result);
}

/// Bisection, with no branch that depends on the data but the loop's own.
Value* Expressions::search(const Expr& expr) {
  Value* begin = value(expr->args[0]);
  Value* end = value(expr->args[1]);
  Value* low = emit_local(b_, b_.getInt64Ty(), "low");
  Value* high = emit_local(b_, b_.getInt64Ty(), "high");
  b_.CreateStore(begin, low);
  b_.CreateStore(end, high);
  llvm::BasicBlock* test = new_block(b_, "search");
  llvm::BasicBlock* step = new_block(b_, "halve");
  llvm::BasicBlock* done = new_block(b_, "found");
  b_.CreateBr(test);

  b_.SetInsertPoint(test);
  Value* from = b_.CreateLoad(b_.getInt64Ty(), low);
  Value* to = b_.CreateLoad(b_.getInt64Ty(), high);
  b_.CreateCondBr(b_.CreateICmpSLT(from, to), step, done);

  b_.SetInsertPoint(step);
  const std::string name = fmt::format("{}#{}", expr->name, searches_++);
  Value* middle = variables[name] = b_.CreateLShr(b_.CreateAdd(from, to), 1);
  scoped([&] {
    Value* holds = value(substitute(expr->args[2], {{expr->name, var(name)}}));
    b_.CreateStore(b_.CreateSelect(holds, from, b_.CreateAdd(middle, b_.getInt64(1))), low);
    b_.CreateStore(b_.CreateSelect(holds, middle, to), high);
  });
  b_.CreateBr(test);
  b_.SetInsertPoint(done);
  return from;
}

Value* Expressions::broadcast(Value* value) {
  return is_vector(value) ? value : b_.CreateVectorSplat(lanes_->count, value);
}

void Expressions::in_lanes(const std::string& variable, const Expr& end, unsigned count,
                           const Emit& body) {
  Value* active = value(end);
  Lanes lanes{count};
  const auto numbers = [&](llvm::Type* type) {
    return b_.CreateStepVector(llvm::FixedVectorType::get(type, count));
  };
  if (as_constant(end) != count) {
    llvm::Type* narrow = b_.getIntNTy(8 * byte_size(compute_type_));
    lanes.mask = b_.CreateICmpSLT(numbers(narrow),
                                  b_.CreateVectorSplat(count, b_.CreateTrunc(active, narrow)));
    lanes.leading = as_constant(end).value_or(0);
  }
  variables[variable] = numbers(b_.getInt64Ty());
  lane_variable_ = variable;
  lane_end_ = end;
  lanes_ = lanes;
  body();
  lanes_.reset();
}

void Expressions::branch(Value* condition, const Emit& body, const Emit& otherwise) {
  if (!is_vector(condition)) {
    scalar_branch(condition, body, otherwise);
    return;
  }
  const Lanes outer = *lanes_;
  const auto where = [&](Value* holds, const Emit& emit) {
    Value* mask = outer.mask ? b_.CreateLogicalAnd(outer.mask, holds) : holds;
    lanes_ = Lanes{.count = outer.count, .mask = mask, .conditional = true};
    scalar_branch(b_.CreateOrReduce(mask), emit, [] {});
  };
  where(condition, body);
  where(b_.CreateNot(condition), otherwise);
  lanes_ = outer;
}

void Expressions::scalar_branch(Value* condition, const Emit& body, const Emit& otherwise) {
  llvm::BasicBlock* taken = new_block(b_, "then");
  llvm::BasicBlock* not_taken = new_block(b_, "else");
  llvm::BasicBlock* after = new_block(b_, "after");
  b_.CreateCondBr(condition, taken, not_taken);
  for (const auto& [block, emit] : {std::pair(taken, &body), std::pair(not_taken, &otherwise)}) {
    block->moveAfter(b_.GetInsertBlock());
    b_.SetInsertPoint(block);
    scoped(*emit);
    b_.CreateBr(after);
  }
  after->moveAfter(b_.GetInsertBlock());
  b_.SetInsertPoint(after);
}

void Expressions::scoped(const Emit& body) {
  known_.emplace_back();
  body();
  known_.pop_back();
}

llvm::Type* Expressions::type_of(Type type, bool vector) const {
  llvm::Type* element = type == Type::Real ? stored_type(b_, compute_type_)
                                           : b_.getIntNTy(type == Type::Int ? 64 : 1);
  return vector ? llvm::FixedVectorType::get(element, lanes_->count) : element;
}

}  // namespace sptune
