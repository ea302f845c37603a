// The short way for a function's call that is like many before it: straight to their plan.
#include <sys/stat.h>

#include <algorithm>
#include <chrono>

#include "arrays.h"
#include "core/environment.h"
#include "python_plan.h"

namespace sptune {
namespace {

/// The default log's name, whether a miss is an error, and the log's time. It stays the same
/// object for as long as all of those do, and until `forget`.
class LogState {
 public:
  /// Never destroyed, since it holds an object of Python's.
  static LogState& instance() {
    static auto* const state = new LogState;
    return *state;
  }

  nb::object current() {
    // No tuning run ends sooner, and a look at the file takes longer than a small kernel.
    constexpr std::chrono::microseconds kBetweenLooks(500);
    const auto now = std::chrono::steady_clock::now();
    const std::string named = environment("SPTUNE_DB");
    const bool required = tuned_is_required();
    if (now < looked_ + kBetweenLooks && named == named_ && required == required_) return state_;
    const std::string path = default_log_path();
    struct stat status{};
    stat(path.c_str(), &status);
    const nb::object state = nb::make_tuple(nb::bytes(path.c_str()), required,
                                            status.st_mtim.tv_sec, status.st_mtim.tv_nsec);
    if (!state.equal(state_)) state_ = state;
    looked_ = now;
    named_ = named;
    required_ = required;
    return state_;
  }

  void forget() { *this = {}; }

 private:
  nb::object state_ = nb::none();
  std::chrono::steady_clock::time_point looked_;
  std::string named_;
  bool required_ = false;
};

/// The plans of one graph that no look-up would replace, as long as the log's state holds.
class SteadyPlans {
 public:
  /// `threads` is torch's count, or 0 for NumPy.
  void add(nb::object variant, int threads, nb::object plan, nb::object kernel, nb::object state) {
    constexpr size_t kMost = 16;
    if (!state.is(state_)) entries_.clear();
    state_ = std::move(state);
    if (entries_.size() == kMost) entries_.erase(entries_.begin());
    entries_.push_back({std::move(variant), threads, std::move(plan), std::move(kernel)});
  }

  /// None unless a plan takes these operands just as they are. Those that are None are left out.
  /// `watcher`, unless it is None, hears of the plan's kernel.
  nb::object call(nb::handle variant, const nb::dict& operands, nb::handle watcher) const {
    if (entries_.empty()) return nb::none();
    Tensors inputs;
    size_t of_torch = 0;
    for (const auto [key, array] : operands) {
      if (array.is_none()) continue;
      std::optional<Tensor> tensor = import_if_plain(array);
      if (!tensor) return nb::none();
      inputs.emplace(nb::cast<std::string_view>(key), std::move(*tensor));
      of_torch += is_torch_tensor(array) ? 1 : 0;
    }
    const bool to_torch = of_torch > 0;
    if (to_torch && (of_torch < inputs.size() || torch_transformation())) return nb::none();
    const int threads = to_torch ? torch_threads() : 0;
    if (!LogState::instance().current().is(state_)) return nb::none();
    // By number, and as a copy: other threads may add entries whenever Python's code runs.
    for (size_t k = entries_.size(); k-- > 0 && k < entries_.size();) {
      const Entry entry = entries_[k];
      const auto& plan = nb::cast<const PythonPlan&>(entry.plan);
      const auto fits = [&](const auto& given, const auto& wanted) {
        return given.first == wanted.first && given.second.shape == wanted.second &&
               given.second.dtype == plan.dtype();
      };
      if (entry.threads == threads && std::ranges::equal(inputs, plan.shared().inputs(), fits) &&
          entry.variant.equal(variant)) {
        if (!watcher.is_none()) watcher(entry.kernel);
        return plan.results(inputs, to_torch);
      }
    }
    return nb::none();
  }

 private:
  struct Entry {
    nb::object variant;  ///< The operator with its settings.
    int threads;
    nb::object plan, kernel;
  };

  std::vector<Entry> entries_;
  nb::object state_;
};

}  // namespace

void bind_steady_plans(nb::module_& module) {
  module.def("log_state", [] { return LogState::instance().current(); });
  module.def("forget_log_state", [] { LogState::instance().forget(); });
  module.def("transformation", &torch_transformation);
  nb::class_<SteadyPlans>(module, "SteadyPlans")
      .def(nb::init())
      .def("add", &SteadyPlans::add)
      .def("call", &SteadyPlans::call, nb::arg(), nb::arg(), nb::arg().none() = nb::none());
}

}  // namespace sptune
