// Makes the arrays and scalars that kernels ask for, from the structures of one workload.
#pragma once

#include <cstdint>
#include <list>
#include <map>
#include <string>

#include "core/workload/workload.h"
#include "runtime/locate.h"
#include "schedule/layout/packed_rows.h"
#include "schedule/nest/loop_nest.h"

namespace sptune {

struct Packed {
  Tensor array;
  int64_t scalar = 0;
  bool copied = false;  ///< Whether it takes memory of its own, beside the caller's.
  double seconds = 0;   ///< To make it, without the layout that it comes from.
  /// The array on a GPU, once a plan has put it there. Copies of this object share it.
  std::shared_ptr<Tensor> uploaded = std::make_shared<Tensor>();
};

/// Keeps what it has made for recent layouts, so that trials share it.
class Packer {
 public:
  explicit Packer(Workload workload, DiskCache cache = {})
      : workload_(std::move(workload)), cache_(std::move(cache)) {}

  /// Of any source but arguments, workspaces, sizes and sorted values.
  Packed get(const Parameter& parameter, const Layouts& layouts);
  /// The time to arrange the rows of `structure`.
  double layout_seconds(const std::string& structure, const Layout& layout);
  const SortedLevel& sorted(const std::string& structure);

 private:
  using Made = std::map<std::pair<Source, DType>, Packed>;
  struct Arranged {
    std::string structure;
    Layout layout;
    PackedRows rows;
    Made made;
  };

  Arranged& arranged(const std::string& structure, Layout layout);
  Packed make(const Parameter& parameter, const PackedRows* rows);
  const Hits& hits(const Source& source);
  Packed make_scales(const Parameter& parameter, const PackedRows& rows);
  Packed fixed_in_slot_order(const Source& source, const PackedRows* rows) const;
  Array<int64_t> slot_map(const Source& source, const PackedRows* rows, const std::string& to,
                          bool in_callers_order) const;

  Workload workload_;
  DiskCache cache_;
  std::map<std::string, RowPacker> packers_;
  std::map<std::string, SortedLevel> sorted_;
  std::map<std::pair<std::string, std::string>, Hits> hits_;  ///< By stage and operand.
  std::map<std::string, std::optional<Scales>> scales_;
  std::list<Arranged> recent_;  ///< Latest first.
  Made made_;
};

}  // namespace sptune
