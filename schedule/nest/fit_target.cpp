#include "schedule/nest/fit_target.h"

#include "core/error.h"
#include "schedule/nest/passes.h"

namespace sptune {
namespace {

using Kind = Source::Kind;

void refuse_what_needs_a_cpu(LoopNest& nest) {
  for (const auto& [name, parameter] : nest.parameters) {
    if (parameter.source.kind != Kind::ThreadWorkspace) continue;
    throw Error("{} has {} elements, too many for each thread of a GPU to keep", name,
                to_string(parameter.shape));
  }
  for (Launch& launch : nest.launches) {
    const auto refuse = [&](std::string_view step) {
      throw Error("{} uses `{}`, which is for CPUs, but the target is cuda", launch.name, step);
    };
    if (launch.share) refuse("bind LOOP rows|entries|dynamic");
    visit(launch.body, [&](Stmt& stmt) {
      if (std::holds_alternative<Prefetch>(stmt)) refuse("prefetch");
      if (const auto* store = std::get_if<Store>(&stmt); store && store->streaming)
        refuse("stream");
    });
  }
}

/// Makes a workspace of the sorted values `name`, and gives the launch that fills it from the
/// call's values: a thread for each element.
Launch sum_duplicates(LoopNest& nest, const Workload& workload, const std::string& name) {
  constexpr int kThreads = 128;
  Parameters& parameters = nest.parameters;
  const Parameter sorted = parameters.at(name);
  const auto source = [&](Kind kind) {
    return Source{kind, sorted.source.structure, sorted.source.level};
  };
  const Expr width =
      evaluate(product({sorted.shape.begin() + 1, sorted.shape.end()}), workload.dims);
  const Expr at = var(kBlockIndex[0]) * kThreads + var(kThreadIndex[0]);
  const Expr place = at / maximum(width, 1);
  const auto start = [&](const Expr& index) {
    return element(parameters, source(Kind::SortedStarts), DType::I64, index);
  };
  For entries{"entry", start(place), start(place + 1)};
  const Expr entry = element(parameters, source(Kind::SortedEntries), DType::I64, var("entry"));
  const Expr value = element(parameters, {.kind = Kind::Argument, .of = sorted.source.of},
                             workload.dtype, entry * width + at - place * width);
  const Expr sum = load(Type::Real, name, {at});
  entries.body.emplace_back(Update{sum, Op::Add, value});

  const Expr size = (parameters.at(name_of(source(Kind::SortedStarts))).shape[0] - 1) * width;
  parameters[name] = {{Kind::Workspace}, sorted.dtype, {size}};
  If guard{less(at, size)};
  guard.body.emplace_back(Store{sum, real(0)});
  guard.body.emplace_back(std::move(entries));
  Launch launch{.name = name,
                .geometry = Geometry{{ceil_div(size, kThreads), 1, 1}, {kThreads, 1, 1}}};
  launch.body.emplace_back(std::move(guard));
  return launch;
}

}  // namespace

void fit_target(LoopNest& nest, const Workload& workload, const Target& target) {
  for (Launch& launch : nest.launches) {
    if (launch.geometry && !target.gpu) {
      throw Error("{} uses the blocks, threads or shared memory of a GPU, but the target is cpu",
                  launch.name);
    }
    if (!launch.geometry && target.gpu) launch.geometry.emplace();
  }
  if (!target.gpu) return;
  refuse_what_needs_a_cpu(nest);
  for (const auto& [name, parameter] : Parameters(nest.parameters)) {
    if (parameter.source.kind == Kind::SortedValues &&
        workload.inputs.contains(parameter.source.of)) {
      nest.launches.insert(nest.launches.begin(), sum_duplicates(nest, workload, name));
    }
  }
  prune_parameters(nest);
}

}  // namespace sptune
