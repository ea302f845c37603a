// Small workloads, and the comparison of their plans with the interpreter.
#pragma once

#include <gtest/gtest.h>

#include <cstdlib>
#include <random>
#include <string>

#include "core/target.h"
#include "core/workload/workload.h"
#include "schedule/schedule.h"

namespace sptune::test {

using Random = std::mt19937_64;

inline int between(Random& random, int least, int most) {
  return std::uniform_int_distribution<int>(least, most)(random);
}

/// How many random cases an operator gets.
inline int property_cases() {
  const char* given = std::getenv("SPTUNE_PROPERTY_CASES");
  return given ? std::stoi(given) : 8;
}

/// Directed and rectangular, with empty rows, duplicates, a hub, and perhaps shuffled entries.
SparseTensor random_graph(Random& random);

/// A built-in operator, or one given as text. What `graph` does not supply is generated.
Workload workload_of(const std::string& op, std::optional<SparseTensor> graph, Dims dims = {},
                     const Settings& settings = {}, DType dtype = DType::F32,
                     std::optional<ValuesKind> values = {});

enum class Inputs : uint8_t { Finite, WithNanAndInf };

/// Runs the schedule on three threads, with operands and packed arrays against guard pages.
/// A second call must give the same bits; on the stand-in GPU, threads then run in another order.
::testing::AssertionResult agrees_with_reference(const Workload& workload, const Schedule& schedule,
                                                 Inputs kind = Inputs::Finite,
                                                 const Target& target = host_target(3));

/// Steps drawn at random, of which those that apply are kept.
Schedule random_schedule(const Workload& workload, Random& random, const Target& target = {});

}  // namespace sptune::test
