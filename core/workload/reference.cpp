#include "core/workload/reference.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <unordered_map>

#include "core/error.h"
#include "core/workload/structures.h"

namespace sptune {
namespace {

/// The variable that stands on an entry, and the view through which it got there, if any.
struct Walker {
  int variable = -1;
  const SparseTensor* view = nullptr;
};

struct Source;

/// An `Expr` with its names resolved.
struct Term {
  Op op = Op::Constant;
  bool is_integer = false;
  double constant = 0;
  int variable = 0;
  Source* source = nullptr;
  Walker walker;
  std::vector<Term> args;
};

struct Loop {
  int64_t extent = 0;
  const Level* level = nullptr;  ///< Null for a dense variable.
  Term row;                      ///< The parent in level 0, unless `parent` stands on it.
  Walker parent;
};

/// An operand. Computed ones number their elements by position, inputs by the caller's order.
struct Source {
  const SparseTensor* structure = nullptr;
  int levels = 0;
  Shape dense;
  std::optional<Tensor> elements;  ///< Of an input; without them it is all ones.

  const Stage* stage = nullptr;
  std::vector<Loop> loops;  ///< Of the reduction.
  Term value, guard, body, start;
  std::unordered_map<int64_t, double> computed;

  bool is_reordered() const {
    return structure != nullptr && levels == structure->rank() && !structure->origin.empty();
  }
  int64_t dense_size() const { return Tensor{.shape = dense}.size(); }
};

struct Point {
  std::array<int64_t, kMaxRank> coordinates{};
  std::array<int64_t, kMaxRank> positions{};
  double reduced = 0;

  int64_t position(const Walker& walker) const {
    const int64_t own = positions[walker.variable];
    return walker.view == nullptr || walker.view->origin.empty() ? own : walker.view->origin[own];
  }
};

double smaller(double a, double b) { return std::isnan(b) || b < a ? b : a; }
double larger(double a, double b) { return std::isnan(b) || b > a ? b : a; }

double apply(Op op, double a) {
  switch (op) {
    case Op::Not: return a == 0 ? 1 : 0;
    case Op::Neg: return -a;
    case Op::Abs: return std::abs(a);
    case Op::Sqrt: return std::sqrt(a);
    case Op::Exp: return std::exp(a);
    case Op::Log: return std::log(a);
    case Op::Tanh: return std::tanh(a);
    case Op::Sigmoid: return 1 / (1 + std::exp(-a));
    default: SPTUNE_ASSERT(op == Op::ToReal); return a;
  }
}

double apply(Op op, double a, double b) {
  switch (op) {
    case Op::Add: return a + b;
    case Op::Sub: return a - b;
    case Op::Mul: return a * b;
    case Op::Div: return a / b;
    case Op::Mod: return std::fmod(a, b);
    case Op::Min: return smaller(a, b);
    case Op::Max: return larger(a, b);
    case Op::Less: return a < b ? 1 : 0;
    case Op::LessEqual: return a <= b ? 1 : 0;
    default: SPTUNE_ASSERT(op == Op::Equal); return a == b ? 1 : 0;
  }
}

/// A reduction so far. It needs no identity, since the first value takes that place.
struct Running {
  Reducer reducer = Reducer::Sum;
  double value = 0;
  double count = 0;

  void add(double next) {
    if (count++ == 0 || reducer == Reducer::Last) {
      value = next;
    } else if (reducer == Reducer::Max || reducer == Reducer::Min) {
      value = reducer == Reducer::Max ? larger(value, next) : smaller(value, next);
    } else {
      value = reducer == Reducer::Product ? value * next : value + next;
    }
  }

  double result() const {
    if (count == 0) return reducer == Reducer::Product ? 1 : 0;
    return reducer == Reducer::Mean ? value / count : value;
  }
};

int64_t coordinate_at(const Level& level, int64_t parent, int64_t position) {
  return level.coordinates.empty() ? position - level.offsets[parent] : level.coordinates[position];
}

/// Integers are held in doubles too; the workload's checks keep them exact.
class Interpreter {
 public:
  Interpreter(const Workload& workload, const Tensors& inputs) : workload_(workload) {
    for (const Operand& operand : workload.program.operands) {
      Source& source = sources_[operand.name];
      source.levels = operand.levels;
      if (operand.levels > 0) source.structure = &workload.structures.at(operand.structure);
      for (const Axis& axis : std::span(operand.axes).subspan(operand.levels)) {
        source.dense.push_back(sptune::evaluate(axis.extent, workload.dims));
      }
      if (operand.role == Role::Input) source.elements = input_elements(operand, inputs);
    }
    for (const Stage& stage : workload.program.stages) resolve(stage);
  }

  Tensor whole(const std::string& output) {
    Source& source = sources_.at(output);
    Tensor tensor = allocate_tensor(DType::F64, workload_.outputs.at(output));
    const std::span<double> elements = tensor.elements<double>();
    const int64_t width = source.dense_size();
    for (int64_t element = 0; element < std::ssize(elements); ++element) {
      int64_t entry = element / width;
      if (source.is_reordered()) entry = source.structure->origin[entry];
      elements[entry * width + element % width] = compute(source, element);
    }
    return tensor;
  }

  std::vector<double> some(const std::string& output, std::span<const int64_t> elements) {
    Source& source = sources_.at(output);
    const int64_t size = Tensor{.shape = workload_.outputs.at(output)}.size();
    const int64_t width = source.dense_size();
    std::vector<int64_t> positions;
    if (source.is_reordered()) positions = entry_positions(*source.structure);
    std::vector<double> values;
    for (const int64_t element : elements) {
      SPTUNE_ASSERT(element >= 0 && element < size);
      const int64_t position = positions.empty() ? element / width : positions[element / width];
      values.push_back(compute(source, position * width + element % width));
    }
    return values;
  }

 private:
  // Resolving names.

  std::optional<Tensor> input_elements(const Operand& operand, const Tensors& inputs) const {
    if (operand.index_range) return workload_.indices.at(operand.name);
    const auto shape = workload_.inputs.find(operand.name);
    if (shape == workload_.inputs.end()) return workload_.structures.at(operand.name).values;
    const auto given = inputs.find(operand.name);
    if (given == inputs.end() || given->second.size() != Tensor{.shape = shape->second}.size()) {
      throw Error("the input {} of shape {} is missing", operand.name, to_string(shape->second));
    }
    return contiguous(given->second, given->second.dtype);
  }

  Walker find_walker(std::span<const Variable> variables, const std::string& structure,
                     std::span<const Expr> coordinates) const {
    const Variable* found = walker_at(workload_.program, variables, structure, coordinates);
    if (found == nullptr) return {};
    const std::string& walked = found->walk.value().structure;
    return {static_cast<int>(found - variables.data()),
            walked == structure ? nullptr : &workload_.structures.at(walked)};
  }

  Term resolve(const Expr& expr, std::span<const Variable> variables) {
    Term term{expr->op, expr->type == Type::Int};
    for (const Expr& arg : expr->args) term.args.push_back(resolve(arg, variables));
    if (expr->op == Op::Constant) {
      term.constant = expr->type == Type::Real ? expr->real : static_cast<double>(expr->integer);
    } else if (expr->op == Op::Var) {
      const auto found = std::ranges::find(variables, expr->name, &Variable::name);
      if (found == variables.end()) return resolve(workload_.dims.at(expr->name), variables);
      term.variable = static_cast<int>(found - variables.begin());
    } else if (expr->op == Op::Load || expr->op == Op::Stored) {
      term.source = &sources_.at(expr->name);
      if (expr->op == Op::Stored) return term;
      term.walker = find_walker(variables, workload_.program.operand(expr->name).structure,
                                std::span(expr->args).first(term.source->levels));
    }
    return term;
  }

  void resolve(const Stage& stage) {
    const std::vector<Variable> variables = all_variables(stage);
    Source& source = sources_.at(stage.target);
    source.stage = &stage;
    source.value = resolve(stage.value, variables);
    if (!stage.reduction) return;
    source.guard = resolve(stage.reduction->guard, variables);
    source.body = resolve(stage.reduction->body, variables);
    if (stage.reduction->start) source.start = resolve(*stage.reduction->start, variables);
    for (const Variable& variable : stage.reduction->variables) {
      Loop& loop = source.loops.emplace_back();
      loop.extent = sptune::evaluate(variable.extent, workload_.dims);
      if (!variable.walk) continue;
      const Walk& walk = *variable.walk;
      loop.level = &workload_.structures.at(walk.structure).levels[walk.level()];
      loop.row = resolve(walk.path[0], variables);
      loop.parent = find_walker(variables, walk.structure, walk.path);
    }
  }

  // Evaluating.

  int64_t integer(const Term& term, const Point& point) {
    return static_cast<int64_t>(evaluate(term, point));
  }

  double evaluate(const Term& term, const Point& point) {
    const auto arg = [&](size_t k) { return evaluate(term.args[k], point); };
    switch (term.op) {
      case Op::Constant: return term.constant;
      case Op::Var: return static_cast<double>(point.coordinates[term.variable]);
      case Op::Reduced: return point.reduced;
      case Op::Load: return read(term, point);
      case Op::Stored: return look_up(*term.source->structure, term.args, point).empty() ? 0 : 1;
      case Op::And: return arg(0) != 0 ? arg(1) : 0;
      case Op::Or: return arg(0) != 0 ? 1 : arg(1);
      case Op::Select: return arg(arg(0) != 0 ? 1 : 2);
      default: break;
    }
    if (term.args.size() == 1) return apply(term.op, arg(0));
    const double value = apply(term.op, arg(0), arg(1));
    return term.is_integer ? std::floor(value) + 0.0 : value;  // An integer is never -0.
  }

  double read(const Term& access, const Point& point) {
    Source& source = *access.source;
    const auto element_of = [&](int64_t entry) {
      if (source.stage == nullptr && source.is_reordered()) entry = source.structure->origin[entry];
      int64_t element = entry;
      for (size_t k = 0; k < source.dense.size(); ++k) {
        element = element * source.dense[k] + integer(access.args[source.levels + k], point);
      }
      if (source.stage == nullptr) return source.elements ? source.elements->get(element) : 1;
      const auto known = source.computed.find(element);
      if (known != source.computed.end()) return known->second;
      const double value = compute(source, element);
      source.computed.emplace(element, value);
      return value;
    };
    if (source.levels == 0) return element_of(0);
    if (access.walker.variable >= 0) return element_of(point.position(access.walker));
    double sum = 0;
    const auto coordinates = std::span(access.args).first(source.levels);
    for (const int64_t position : look_up(*source.structure, coordinates, point)) {
      sum += element_of(position);
    }
    return sum;
  }

  /// The positions of the entries at `coordinates`.
  std::vector<int64_t> look_up(const SparseTensor& structure, std::span<const Term> coordinates,
                               const Point& point) {
    std::vector<int64_t> found;
    int64_t parent = integer(coordinates[0], point);
    for (size_t k = 1; k < coordinates.size(); ++k) {
      const int64_t wanted = integer(coordinates[k], point);
      const auto [first, last] = run_index(structure.levels[k], parent).equal_range(wanted);
      if (first == last) return {};
      parent = first->second;
      if (k + 1 < coordinates.size()) continue;
      for (auto entry = first; entry != last; ++entry) found.push_back(entry->second);
    }
    return found;
  }

  /// One run's positions by coordinate.
  const std::multimap<int64_t, int64_t>& run_index(const Level& level, int64_t parent) {
    const auto [run, is_new] = runs_.try_emplace({&level, parent});
    for (int64_t p = level.offsets[parent]; is_new && p < level.offsets[parent + 1]; ++p) {
      run->second.emplace(coordinate_at(level, parent, p), p);
    }
    return run->second;
  }

  double compute(const Source& source, int64_t element) {
    Point point;
    for (size_t k = source.dense.size(); k-- > 0; element /= source.dense[k]) {
      point.coordinates[source.levels + k] = element % source.dense[k];
    }
    for (int k = source.levels - 1; k > 0; --k) {
      const Level& level = source.structure->levels[k];
      const int64_t parent =
          std::ranges::upper_bound(level.offsets, element) - level.offsets.begin() - 1;
      point.positions[k] = element;
      point.coordinates[k] = coordinate_at(level, parent, element);
      element = parent;
    }
    if (source.levels > 0) point.coordinates[0] = element;
    if (const std::optional<Reduction>& reduction = source.stage->reduction) {
      Running running{reduction->reducer};
      if (reduction->start) running.add(evaluate(source.start, point));
      reduce(source, 0, point, running);
      point.reduced = running.result();
    }
    return evaluate(source.value, point);
  }

  void reduce(const Source& source, size_t depth, Point& point, Running& running) {
    if (depth == source.loops.size()) {
      if (evaluate(source.guard, point) != 0) running.add(evaluate(source.body, point));
      return;
    }
    const Loop& loop = source.loops[depth];
    const size_t variable = source.stage->variables.size() + depth;
    if (loop.level == nullptr) {
      for (int64_t coordinate = 0; coordinate < loop.extent; ++coordinate) {
        point.coordinates[variable] = coordinate;
        reduce(source, depth + 1, point, running);
      }
      return;
    }
    const int64_t parent =
        loop.parent.variable >= 0 ? point.position(loop.parent) : integer(loop.row, point);
    for (int64_t p = loop.level->offsets[parent]; p < loop.level->offsets[parent + 1]; ++p) {
      point.positions[variable] = p;
      point.coordinates[variable] = coordinate_at(*loop.level, parent, p);
      reduce(source, depth + 1, point, running);
    }
  }

  const Workload& workload_;
  std::map<std::string, Source, std::less<>> sources_;
  std::map<std::pair<const Level*, int64_t>, std::multimap<int64_t, int64_t>> runs_;
};

}  // namespace

Tensors interpret(const Workload& workload, const Tensors& inputs) {
  Interpreter interpreter(workload, inputs);
  Tensors outputs;
  for (const auto& output : workload.outputs) {
    outputs.emplace(output.first, interpreter.whole(output.first));
  }
  return outputs;
}

std::vector<double> interpret_elements(const Workload& workload, const Tensors& inputs,
                                       std::string_view output, std::span<const int64_t> elements) {
  return Interpreter(workload, inputs).some(std::string(output), elements);
}

}  // namespace sptune
