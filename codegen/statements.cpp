#include "codegen/statements.h"

#include <llvm/IR/IRBuilder.h>
#include <llvm/IR/Module.h>

#include <span>

#include "codegen/arithmetic.h"
#include "codegen/expressions.h"
#include "codegen/gpu/threads.h"
#include "core/error.h"

namespace sptune {
namespace {

using llvm::Value;

/// The update of a vector loop that does nothing but merge its lanes into one element.
const Update* lane_merge(const Stmt& stmt) {
  const auto* loop = std::get_if<For>(&stmt);
  if (!loop || loop->kind != LoopKind::Vector || loop->body.size() != 1) return nullptr;
  const auto* update = std::get_if<Update>(&loop->body[0]);
  return update && as_constant(loop->end) && !depends_on(update->target, loop->variable) ? update
                                                                                         : nullptr;
}

/// How many statements at the front of `block` merge lanes alike, and can share their shuffles.
size_t count_lane_merges(std::span<const Stmt> block) {
  const Update* first = lane_merge(block[0]);
  if (!first) return 0;
  const int64_t limit = *std::get<For>(block[0]).limit;
  size_t count = 1;
  for (; count < std::min<size_t>(block.size(), lanes_for(limit)); ++count) {
    const Update* next = lane_merge(block[count]);
    if (!next || next->op != first->op || std::get<For>(block[count]).limit != limit ||
        next->value->op != Op::Load || next->value->name == first->target->name ||
        next->target->name != first->target->name ||
        as_constant(next->target->args[0] - lane_merge(block[count - 1])->target->args[0]) <= 0) {
      break;
    }
  }
  return count;
}

class Statements {
 public:
  Statements(llvm::Function& function, const LoopNest& nest, const Launch& launch,
             const Names& written)
      : function_(function),
        geometry_(launch.geometry),
        b_(llvm::BasicBlock::Create(function.getContext(), "entry", &function)),
        exprs_(b_, nest.compute_type),
        compute_type_(nest.compute_type) {
    llvm::FastMathFlags contraction;
    contraction.setAllowContract();
    b_.setFastMathFlags(contraction);

    if (geometry_) {
      exprs_.variables = emit_indices(b_, *geometry_);
    } else {
      exprs_.variables = {{kTask, function.getArg(1)}, {kTasks, function.getArg(2)}};
    }
    unsigned index = 0;
    for (const auto& [name, parameter] : nest.parameters) {
      if (parameter.source.is_scalar()) {
        exprs_.variables[name] = argument(index++, b_.getInt64Ty(), name);
      } else {
        exprs_.buffers[name] = {argument(index++, b_.getPtrTy(), name), parameter.dtype,
                                written.contains(name),
                                parameter.source.kind == Source::Kind::ThreadWorkspace};
      }
    }
  }

  void emit_body(const Block& body) {
    emit(body);
    // Streaming stores are not ordered with the barrier that ends a launch.
    if (streamed_) b_.CreateFence(llvm::AtomicOrdering::SequentiallyConsistent);
    b_.CreateRetVoid();
  }

  void operator()(const For& loop) {
    const auto run = [&] {
      loop.kind == LoopKind::Vector ? emit_lanes(loop) : emit_iterations(loop);
    };
    const Expr entered = less(loop.begin, loop.end);
    if (as_constant(entered) == 1) {
      run();
    } else {
      exprs_.branch(exprs_.value(entered), run, [] {});
    }
  }

  void operator()(const If& branch) {
    exprs_.branch(
        exprs_.value(branch.condition), [&] { emit(branch.body); },
        [&] { emit(branch.otherwise); });
  }

  void operator()(const Let& let) {
    exprs_.variables[let.variable] = exprs_.value(let.value);
    emit(let.body);
  }

  void operator()(const Allocate& allocate) {
    const int64_t size = allocate.shape[0]->integer;
    llvm::Type* array = llvm::ArrayType::get(stored_type(b_, compute_type_),
                                             size + (allocate.shared ? 0 : kMaxLanes));
    Value* base = (allocate.shared ? emit_shared : emit_local)(b_, array, allocate.buffer);
    exprs_.buffers[allocate.buffer] = {base, compute_type_, true, !allocate.shared,
                                       allocate.padded};
    local_sizes_[allocate.buffer] = size;
    emit(allocate.body);
  }

  void operator()(const Store& store) {
    Value* value = exprs_.value(store.value);
    const Access target = exprs_.access(store.target);
    const bool streaming =
        store.streaming && target.lanes &&
        target.lanes->count * byte_size(target.buffer.dtype) >= 16 &&
        as_constant(exprs_.first_lane(store.target->args[0]) % int64_t{target.lanes->count}) == 0;
    streamed_ = streamed_ || streaming;
    emit_store(b_, target, target.lanes ? exprs_.broadcast(value) : value, streaming);
  }

  void operator()(const Update& update) {
    Value* term = exprs_.value(update.value);
    const Access target = exprs_.access(update.target);
    if (exprs_.lanes()) {
      SPTUNE_ASSERT(target.lanes);
      term = exprs_.broadcast(term);
    }
    emit_store(b_, target, emit_merge(b_, update.op, emit_load(b_, target), term), false);
  }

  void operator()(const Prefetch& prefetch) {
    const Access target = exprs_.access(prefetch.target);
    Value* address = target.address;
    Value* for_writing = b_.getInt32(target.buffer.written ? 1 : 0);
    Value* into_every_level = b_.getInt32(3);
    Value* data = b_.getInt32(1);
    b_.CreateIntrinsic(llvm::Intrinsic::prefetch, {address->getType()},
                       {address, for_writing, into_every_level, data});
  }

  void operator()(const Barrier&) { emit_barrier(b_); }

  void operator()(const Shuffle& shuffle) {
    std::vector<Access> elements;
    std::vector<Value*> values;
    for (int64_t index = 0; index < local_sizes_.at(shuffle.buffer); ++index) {
      elements.push_back(exprs_.access(load(Type::Real, shuffle.buffer, {index})));
      values.push_back(emit_load(b_, elements.back()));
    }
    emit_merge_threads(b_, shuffle, *geometry_, values);
    for (size_t index = 0; index < values.size(); ++index)
      emit_store(b_, elements[index], values[index], false);
  }

 private:
  /// A GPU's kernel takes each parameter as an argument, and a CPU's a list of them all.
  Value* argument(unsigned index, llvm::Type* type, const std::string& name) {
    if (geometry_) return function_.getArg(index);
    return b_.CreateLoad(type, b_.CreateConstGEP1_32(b_.getInt64Ty(), function_.getArg(0), index),
                         name);
  }

  void emit(std::span<const Stmt> block) {
    while (!block.empty()) {
      const size_t merges = count_lane_merges(block);
      merges > 0 ? emit_lane_merges(block.first(merges)) : std::visit(*this, block[0]);
      block = block.subspan(std::max<size_t>(merges, 1));
    }
  }

  void emit_lane_merges(std::span<const Stmt> merges) {
    const Op op = lane_merge(merges[0])->op;
    std::vector<Value*> terms;
    std::vector<Access> targets;
    for (const Stmt& stmt : merges) {
      const For& loop = std::get<For>(stmt);
      exprs_.in_lanes(loop.variable, loop.end, lanes_for(*loop.limit), [&] {
        Value* term = exprs_.broadcast(exprs_.value(lane_merge(stmt)->value));
        Value* mask = exprs_.lanes()->mask;
        terms.push_back(
            mask ? b_.CreateSelect(mask, term, exprs_.broadcast(exprs_.value(identity(op))))
                 : term);
      });
      targets.push_back(exprs_.access(lane_merge(stmt)->target));
    }
    Value* merged = emit_merge_lanes(b_, op, std::move(terms));
    Value* totals = llvm::Constant::getNullValue(merged->getType());
    for (size_t k = 0; k < targets.size(); ++k) {
      totals = b_.CreateInsertElement(totals, emit_load(b_, targets[k]), k);
    }
    totals = emit_merge(b_, op, totals, merged);
    for (size_t k = 0; k < targets.size(); ++k) {
      emit_store(b_, targets[k], b_.CreateExtractElement(totals, k), false);
    }
  }

  void emit_lanes(const For& loop) {
    exprs_.in_lanes(loop.variable, loop.end, lanes_for(*loop.limit), [&] { emit(loop.body); });
  }

  /// The loop has at least one iteration, so that LLVM may hoist loads out of it.
  void emit_iterations(const For& loop) {
    Value* begin = exprs_.value(loop.begin);
    Value* end = exprs_.value(loop.end);
    llvm::BasicBlock* before = b_.GetInsertBlock();
    llvm::BasicBlock* top = llvm::BasicBlock::Create(b_.getContext(), loop.variable, &function_);
    b_.CreateBr(top);
    b_.SetInsertPoint(top);
    llvm::PHINode* index = b_.CreatePHI(b_.getInt64Ty(), 2, loop.variable);
    index->addIncoming(begin, before);
    exprs_.variables[loop.variable] = index;
    exprs_.scoped([&] { emit(loop.body); });

    Value* next = b_.CreateNSWAdd(index, b_.getInt64(1));
    index->addIncoming(next, b_.GetInsertBlock());
    llvm::BasicBlock* after = llvm::BasicBlock::Create(b_.getContext(), "done", &function_);
    b_.CreateCondBr(b_.CreateICmpNE(next, end), top, after);
    b_.SetInsertPoint(after);
  }

  llvm::Function& function_;
  std::optional<Geometry> geometry_;
  llvm::IRBuilder<> b_;
  Expressions exprs_;
  DType compute_type_;
  std::map<std::string, int64_t> local_sizes_;
  bool streamed_ = false;
};

/// With a `min-legal-vector-width`, LLVM would halve 512-bit vectors on chips that prefer 256.
llvm::Function* declare_launch_function(llvm::Module& module, const std::string& symbol) {
  llvm::LLVMContext& context = module.getContext();
  llvm::Type* integer = llvm::Type::getInt64Ty(context);
  auto* type =
      llvm::FunctionType::get(llvm::Type::getVoidTy(context),
                              {llvm::PointerType::getUnqual(context), integer, integer}, false);
  return llvm::Function::Create(type, llvm::Function::ExternalLinkage, symbol, module);
}

}  // namespace

void emit_launch(llvm::Module& module, const LoopNest& nest, Launch launch,
                 const std::string& symbol) {
  llvm::Function* function = launch.geometry
                                 ? declare_gpu_kernel(module, nest, *launch.geometry, symbol)
                                 : declare_launch_function(module, symbol);
  function->setDoesNotThrow();

  Names written;
  visit(launch.body, [&](Stmt& stmt) {
    if (const auto* store = std::get_if<Store>(&stmt)) written.insert(store->target->name);
    if (const auto* update = std::get_if<Update>(&stmt)) written.insert(update->target->name);
  });
  Statements(*function, nest, launch, written).emit_body(launch.body);
}

}  // namespace sptune
