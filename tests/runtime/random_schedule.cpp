#include <algorithm>

#include "core/error.h"
#include "runtime/cases.h"
#include "schedule/draft.h"
#include "schedule/layout/packed_rows.h"
#include "schedule/lower.h"
#include "schedule/templates/template.h"

namespace sptune::test {
namespace {

/// Larger schedules are as right, but slow to compile.
constexpr size_t kMostLines = 400;

class Scheduler {
 public:
  Scheduler(const Workload& workload, Random& random, bool on_gpu)
      : workload_(workload), random_(random), on_gpu_(on_gpu), draft_(workload) {}

  Schedule schedule() {
    for (const auto& [name, structure] : workload_.structures) add_layout(name);
    for (const Stage& stage : workload_.program.stages) {
      for (const auto& [name, structure] : workload_.structures) {
        if (one_in(2)) draft_.try_add({stage.target, "locate", {name}});
        if (one_in(3)) draft_.try_add({stage.target, "skip_misses", {name}});
      }
      if (one_in(4)) draft_.try_add({stage.target, "inline"});
    }
    draft_.advance(Phase::Stages);
    if (!one_in(4)) attach_stages();
    draft_.advance(Phase::Loops);
    for (size_t index = 0; index < draft_.tables().stages.size(); ++index) {
      add_loop_steps(std::string(draft_.tables().stages[index].name));
    }
    return draft_.schedule();
  }

 private:
  bool one_in(int n) { return between(random_, 1, n) == 1; }
  std::string number(int least, int most) { return std::to_string(between(random_, least, most)); }
  std::string fresh() { return "v" + std::to_string(names_++); }
  template <typename List>
  auto any_of(const List& list) {
    return list[between(random_, 0, static_cast<int>(list.size()) - 1)];
  }

  /// Keeps the steps if together they leave a legal schedule.
  void attempt(const Schedule& steps) {
    const auto needs_cpu = [](const Step& step) {
      return step.verb == "prefetch" || step.verb == "stream" ||
             (step.verb == "bind" && step.arguments[1].find('.') == std::string::npos);
    };
    if (on_gpu_ && std::ranges::any_of(steps, needs_cpu)) return;
    Draft next = draft_;
    try {
      for (const Step& step : steps) next.add(step);
      Draft lowered = next;
      lowered.advance(Phase::Loops);
      verify(lowered.tables());
      draft_ = std::move(next);
    } catch (const Error&) {
      return;
    }
  }

  void add_layout(const std::string& name) {
    if (one_in(3)) return;
    const Schedule steps = {
        {"", "row_order", {name, "community"}},
        {"", "row_ranges", {name, number(2, 5)}},
        {"", "sort_degrees", {name, number(2, 20)}},
        {"", "row_groups", {name, one_in(2) ? "2" : "4", number(0, 20)}},
        {"", "degree_buckets", {name, number(1, 3)}},
        {"", "split_hubs", {name, number(2, 20)}},
        {"", "column_blocks", {name, number(2, 4)}},
        {"", "narrow_indices", {name}},
        {"", "windows", {name, number(1, 9)}},
    };
    for (const Step& step : steps) {
      if (one_in(step.verb == "row_groups" ? 2 : 4)) attempt({step});
    }
    const Space space = Template(workload_, host_target(3)).space();
    if (std::ranges::count(space, name + ".factor", &Knob::name) > 0 && one_in(2))
      attempt({{"", "factor_values", {name}}});
  }

  void attach_stages() {
    const int count = static_cast<int>(draft_.tables().stages.size());
    for (int guest = count - 2; guest >= 0; --guest) {
      for (int tries = 0; tries < 3; ++tries) {
        const std::vector<StageTable> stages = draft_.tables().stages;
        const StageTable& host =
            stages[one_in(2) ? count - 1 : between(random_, guest + 1, count - 1)];
        if (!host.loops.empty())
          attempt({{stages[guest].name, "compute_at", {host.name, any_of(host.loops).name}}});
      }
    }
  }

  void add_loop_steps(const std::string& stage) {
    const auto loops = [&] { return draft_.tables().stage(stage).loops; };
    if (loops().empty()) return;
    const auto loop = [&] { return any_of(loops()).name; };
    const auto place = [&] { return one_in(5) ? std::string(kRoot) : loop(); };
    const auto operand = [&] { return any_of(workload_.program.operands).name; };
    const auto factor = [&] {
      return one_in(6) ? number(1, 9) + "/" + number(1, 5) + (one_in(2) ? "/2" : "")
                       : number(1, one_in(3) ? 40 : 9);
    };

    for (int tries = between(random_, 0, 10); tries > 0; --tries) {
      const size_t outer = between(random_, 0, static_cast<int>(loops().size()) - 1);
      const Step step = any_of(Schedule{
          {stage, "split", {loop(), factor()}, {fresh(), fresh()}},
          {stage, "reorder", {loop(), loop()}},
          {stage, "reorder", {loop(), loop(), loop()}},
          {stage,
           "fuse",
           {loops()[outer].name, loops()[std::min(outer + 1, loops().size() - 1)].name},
           {fresh()}},
      });
      attempt({step});
    }
    if (one_in(2)) {
      attempt({{stage, "reorder", {"j.set", "j", "i.row"}},
               {stage, "cache_write", {"i"}},
               {stage, "reduce_once", {"i.row", one_in(3) ? "j" : "j.set"}}});
    }
    if (one_in(2)) {
      attempt({{stage, "reorder", {"j.block", "j.set", "j", "i.row"}},
               {stage, "cache_write", {"i"}},
               {stage, "reduce_once", {"i.row", loop()}}});
    }
    if (on_gpu_) bind_to_threads(stage);
    if (!one_in(3)) attempt({{stage, "cache_write", {place()}}});
    attempt({{stage, "reduce_once", {loop(), loop()}}});
    if (!one_in(4)) {
      std::string lane = loops().back().name;
      if (!one_in(3))
        attempt({{stage,
                  "split",
                  {lane, any_of(std::vector<std::string>{"3", "4", "8", "16"})},
                  {fresh(), fresh()}}});
      lane = loops().back().name;
      attempt({{stage, "rfactor", {lane}}});
      attempt({{stage, "vectorize", {lane}}});
    }
    for (int tries = on_gpu_ ? 12 : 0; tries > 0; --tries) {
      attempt({any_of(Schedule{
          {stage, "bind", {loop(), "block." + axis()}},
          {stage, "bind", {loop(), "vthread." + axis()}},
          {stage, "cache_read", {operand(), place(), "shared"}},
          {stage, "cache_read", {operand(), loop(), "shared"}},
      })});
    }
    for (int tries = between(random_, 0, 8); tries > 0; --tries) {
      attempt({any_of(Schedule{
          {stage, "bind", {loop(), any_of(std::vector<std::string>{"rows", "entries", "dynamic"})}},
          {stage, "unroll", {loop()}},
          {stage, "rfactor", {loop()}},
          {stage, "cache_read", {operand(), place()}},
          {stage, "prefetch", {operand(), loop(), number(1, kMaxPrefetchDistance)}},
          {stage, "prefetch", {operand(), "i", number(1, 9)}},
          {stage, "stream"},
      })});
    }
  }

  std::string axis() { return any_of(std::vector<std::string>{"x", "y", "z"}); }

  /// Splits off loops for the threads along some axes, and moves some of them to the inside.
  void bind_to_threads(const std::string& stage) {
    for (int tries = between(random_, 0, 5); tries > 0; --tries) {
      const std::vector<Loop> loops = draft_.tables().stage(stage).loops;
      const Loop whole = any_of(loops);
      const std::string part = fresh();
      Schedule steps = {
          {stage, "split", {whole.name, number(1, one_in(4) ? 40 : 8)}, {fresh(), part}}};
      if (whole.name != loops.back().name && one_in(2))
        steps.push_back({stage, "reorder", {loops.back().name, part}});
      if (whole.reduces) steps.push_back({stage, "rfactor", {part}});
      steps.push_back({stage, "bind", {part, "thread." + axis()}});
      attempt(steps);
      if (whole.reduces) {
        steps.push_back({stage, "cache_write", {any_of(loops).name}});
        attempt(steps);
      }
    }
  }

  const Workload& workload_;
  Random& random_;
  const bool on_gpu_;
  Draft draft_;
  int names_ = 0;
};

}  // namespace

Schedule random_schedule(const Workload& workload, Random& random, const Target& target) {
  for (;;) {
    Schedule schedule = Scheduler(workload, random, target.gpu.has_value()).schedule();
    try {
      if (std::ranges::count(to_string(lower_for(workload, schedule, target)), '\n') <=
          std::ssize(workload.program.stages) * 50 + static_cast<int64_t>(kMostLines))
        return schedule;
    } catch (const Error& error) {
      const std::string_view reason = error.what();
      if (!reason.starts_with("the schedule unrolls") && !reason.ends_with("of a GPU to keep"))
        throw;
    }
  }
}

}  // namespace sptune::test
