// The order and the groups of a matrix's rows in the disk cache: most of the time of packing.
#pragma once

#include <optional>
#include <string>

#include "core/data/sparse_tensor.h"
#include "core/io/disk_cache.h"
#include "schedule/layout/layout.h"
#include "schedule/layout/lists.h"

namespace sptune {

/// Keeps nothing that is found as fast as it is read.
class GroupingFile {
 public:
  GroupingFile(const DiskCache& cache, const SparseTensor& matrix, const Layout& layout);

  std::optional<Lists> read() const;
  void write(const Lists& groups) const;

 private:
  DiskCache cache_;
  std::string key_;
  size_t rows_;
};

}  // namespace sptune
