// A compiled kernel with its packed graph, ready to be called many times.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>

#include "core/io/disk_cache.h"
#include "core/target.h"
#include "core/workload/workload.h"
#include "schedule/schedule.h"

namespace sptune {

class Packer;
struct LoopNest;
/// A schedule with its machine code, and nothing of any graph.
struct Compiled;

class Plan {
 public:
  /// Throws `Error` if the schedule does not apply to the workload. `cache` keeps the machine code
  /// and the row orders.
  Plan(const Workload& workload, const Schedule& schedule, const Target& target,
       const DiskCache& cache = {});
  /// The same, reusing what `packer` has packed for earlier plans of this workload. The row orders
  /// go to the packer's own cache.
  Plan(const Workload& workload, const Schedule& schedule, const Target& target, Packer& packer,
       const DiskCache& cache = {});
  /// With the code of another plan, whose workload has the same `lowering_key`.
  Plan(const Workload& workload, std::shared_ptr<const Compiled> compiled);
  Plan(Plan&&) noexcept;
  Plan& operator=(Plan&&) noexcept;
  ~Plan();

  /// Writes every output in full. Takes the operands that `Workload::inputs` and `outputs` list,
  /// with any strides and alignment; axes of length 1 may be added or left out. Throws `Error` on
  /// a wrong name, shape or type, and on an output that overlaps another operand. Several threads
  /// may call at once.
  ///
  /// A plan for a GPU takes contiguous tensors on that GPU. It queues its work on `stream`, a
  /// `CUstream`, and returns without waiting.
  void operator()(const Tensors& inputs, const Tensors& outputs, void* stream = nullptr) const;

  /// New fixed values for the sparse input `operand`, in the caller's order and the host's memory.
  /// Not during a call.
  void set_values(std::string_view operand, const Tensor& values);

  const Workload& workload() const;
  const Schedule& schedule() const;
  const Target& target() const;
  const LoopNest& nest() const;
  /// Null unless it can serve other graphs: those of GPUs, layouts and look-ups cannot.
  std::shared_ptr<const Compiled> reusable_code() const;
  /// What packing takes from nothing, and the memory that the plan keeps for it.
  double pack_seconds() const;
  int64_t packed_bytes() const;

 private:
  struct State;
  std::unique_ptr<State> state_;
};

/// Calls a plan for any target with contiguous tensors of the host's, copying them if need be.
void call_from_host(const Plan& plan, const Tensors& inputs, const Tensors& outputs);

/// Where it is equal for two workloads, a schedule that packs nothing lowers to the
/// same loops for both. Nothing if that depends on more than such a key could hold.
std::optional<std::string> lowering_key(const Workload& workload);

/// A packer to share between the plans of one workload.
std::shared_ptr<Packer> make_packer(const Workload& workload, const DiskCache& cache = {});

/// The text of one stage of compilation: program, schedule, loops, flat, llvm, and asm
/// or ptx. It needs no GPU.
std::string show_stage(const Workload& workload, const Schedule& schedule, std::string_view stage,
                       const Target& target = {});

}  // namespace sptune
