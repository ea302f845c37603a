// Loads and stores of one element, or of one for each lane of a vector loop.
#pragma once

#include <cstdint>

#include "core/data/dtype.h"

namespace llvm {
class IRBuilderBase;
class Type;
class Value;
}  // namespace llvm

namespace sptune {

struct Buffer {
  llvm::Value* base = nullptr;
  DType dtype = DType::F32;
  bool written = false;     ///< By this launch.
  bool is_private = false;  ///< To the thread, and padded by `kMaxLanes` elements.
  bool padded = false;      ///< As `Allocate::padded`.
};

/// The lanes that take part.
struct Lanes {
  unsigned count = 1;
  llvm::Value* mask = nullptr;  ///< Null if all do.
  unsigned leading = 0;         ///< How many do, if they are the first so many; else 0.
  bool conditional = false;     ///< Whether more than the loop's end masks them.
};

struct Access {
  Buffer buffer;
  llvm::Value* address = nullptr;  ///< A vector of addresses, for a gather or a scatter.
  const Lanes* lanes = nullptr;    ///< Null for a single element.
};

/// Whether a vector access may touch the memory of every lane.
bool may_ignore_mask(const Access& access);

llvm::Type* stored_type(llvm::IRBuilderBase& builder, DType dtype);

/// Gives the type that is computed in. Lanes that do not take part hold anything.
llvm::Value* emit_load(llvm::IRBuilderBase& builder, const Access& access);
/// `streaming` promises that a contiguous vector is aligned to its size.
void emit_store(llvm::IRBuilderBase& builder, const Access& access, llvm::Value* value,
                bool streaming);

}  // namespace sptune
