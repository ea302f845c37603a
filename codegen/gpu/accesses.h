// Prepares the loads and stores of a kernel for a GPU.
#pragma once

namespace llvm {
class Function;
}  // namespace llvm

namespace sptune {

/// Gives each access the alignment that its address is known to have: a GPU faults on a misaligned
/// one, so LLVM cuts it into pieces of that size. And adds the terms of each address in the order
/// in which they become known, so that a gather in a loop costs one multiply-add.
void shape_accesses(llvm::Function& function);

}  // namespace sptune
