#include "codegen/statements.h"

#include <llvm/IR/IRBuilder.h>
#include <llvm/IR/Module.h>

#include "codegen/arithmetic.h"
#include "codegen/expressions.h"

namespace sptune {
namespace {

using llvm::Value;

bool is_multiple(const Expr& expr, int64_t factor) {
  const auto arg = [&](int index) { return is_multiple(expr->args[index], factor); };
  switch (expr->op) {
    case Op::Constant: return expr->integer % factor == 0;
    case Op::Add:
    case Op::Sub: return arg(0) && arg(1);
    case Op::Mul: return arg(0) || arg(1);
    default: return false;
  }
}

class Statements {
 public:
  Statements(llvm::Function& function, const LoopNest& nest, const Names& written)
      : function_(function),
        b_(llvm::BasicBlock::Create(function.getContext(), "entry", &function)),
        exprs_(b_, nest.compute_type),
        compute_type_(nest.compute_type) {
    llvm::FastMathFlags contraction;
    contraction.setAllowContract();
    b_.setFastMathFlags(contraction);

    exprs_.variables = {{kTask, function.getArg(1)}, {kTasks, function.getArg(2)}};
    unsigned index = 0;
    for (const auto& [name, parameter] : nest.parameters) {
      Value* slot = b_.CreateConstGEP1_32(b_.getInt64Ty(), function.getArg(0), index++);
      if (parameter.source.is_scalar()) {
        exprs_.variables[name] = b_.CreateLoad(b_.getInt64Ty(), slot, name);
      } else {
        exprs_.buffers[name] = {b_.CreateLoad(b_.getPtrTy(), slot, name), parameter.dtype,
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
    llvm::Type* array = llvm::ArrayType::get(stored_type(b_, compute_type_),
                                             allocate.shape[0]->integer + kMaxLanes);
    Value* local = emit_local(b_, array, allocate.buffer);
    exprs_.buffers[allocate.buffer] = {local, compute_type_, true, true};
    emit(allocate.body);
  }

  void operator()(const Store& store) {
    Value* value = exprs_.value(store.value);
    const Access target = exprs_.access(store.target);
    const bool streaming =
        store.streaming && target.lanes &&
        target.lanes->count * byte_size(target.buffer.dtype) >= 16 &&
        is_multiple(exprs_.first_lane(store.target->args[0]), target.lanes->count);
    streamed_ = streamed_ || streaming;
    emit_store(b_, target, target.lanes ? exprs_.broadcast(value) : value, streaming);
  }

  void operator()(const Update& update) {
    Value* term = exprs_.value(update.value);
    const Access target = exprs_.access(update.target);
    if (const Lanes* lanes = exprs_.lanes()) {
      term = exprs_.broadcast(term);
      if (!target.lanes) {
        if (lanes->mask) {
          term = b_.CreateSelect(lanes->mask, term,
                                 exprs_.broadcast(exprs_.value(identity(update.op))));
        }
        term = emit_merge_lanes(b_, update.op, term);
      }
    }
    emit_store(b_, target, emit_merge(b_, update.op, emit_load(b_, target), term), false);
  }

  void operator()(const Prefetch& prefetch) {
    Value* address = exprs_.access(prefetch.target).address;
    Value* for_reading = b_.getInt32(0);
    Value* into_every_level = b_.getInt32(3);
    Value* data = b_.getInt32(1);
    b_.CreateIntrinsic(llvm::Intrinsic::prefetch, {address->getType()},
                       {address, for_reading, into_every_level, data});
  }

 private:
  void emit(const Block& block) {
    for (const Stmt& stmt : block) std::visit(*this, stmt);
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
  llvm::IRBuilder<> b_;
  Expressions exprs_;
  DType compute_type_;
  bool streamed_ = false;
};

}  // namespace

void emit_launch(llvm::Module& module, const LoopNest& nest, Launch launch,
                 const std::string& symbol) {
  llvm::LLVMContext& context = module.getContext();
  llvm::Type* integer = llvm::Type::getInt64Ty(context);
  auto* type =
      llvm::FunctionType::get(llvm::Type::getVoidTy(context),
                              {llvm::PointerType::getUnqual(context), integer, integer}, false);
  auto* function = llvm::Function::Create(type, llvm::Function::ExternalLinkage, symbol, module);
  function->setDoesNotThrow();

  Names written;
  visit(launch.body, [&](Stmt& stmt) {
    if (const auto* store = std::get_if<Store>(&stmt)) written.insert(store->target->name);
    if (const auto* update = std::get_if<Update>(&stmt)) written.insert(update->target->name);
  });
  Statements(*function, nest, written).emit_body(launch.body);
}

}  // namespace sptune
