// A kernel and its packed graph as files, for C programs that do not have sptune.
#pragma once

#include <map>
#include <string>

#include "core/io/disk_cache.h"
#include "core/target.h"
#include "core/workload/workload.h"
#include "schedule/schedule.h"

namespace sptune {

/// The contents of NAME.h, NAME.graph and, for a CPU, NAME.o, by file name. The header is made of
/// the files in c/ and of tables. `name` begins its identifiers, and so must be one. Needs no GPU.
std::map<std::string, std::string> export_files(const Workload& workload, const Schedule& schedule,
                                                const Target& target, const std::string& name,
                                                const DiskCache& cache = {});

}  // namespace sptune
