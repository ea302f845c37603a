// The tree of loops that a schedule makes of a program. Accesses are `Load` expressions: with an
// index for each axis at first, and with one after `flatten`.
#pragma once

#include <array>
#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "core/language/expr.h"
#include "schedule/layout/layout.h"
#include "schedule/nest/parameter.h"

namespace sptune {

inline constexpr int64_t kLineBytes = 64;  ///< Of a cache.

enum class LoopKind : uint8_t {
  Serial,
  Unrolled,  ///< Wherever the extent is constant or has a limit.
  Vector,    ///< Innermost. Each iteration is a lane, and lanes past the end are masked.
  Parallel,  ///< Each task runs the whole launch, but only its own share of this loop.
  Blocks,    ///< Each block of a GPU's grid takes one iteration.
  Threads,   ///< Each thread of a block takes one iteration, or none.
};

/// How a parallel loop is shared out.
enum class Share : uint8_t {
  Rows,     ///< As many iterations for each thread.
  Entries,  ///< As many entries for each thread.
  Dynamic,  ///< Many small tasks, taken by whichever thread is free.
};

/// The variables by which a launch knows its task.
inline constexpr const char* kTask = "task.index";
inline constexpr const char* kTasks = "task.count";

/// The variables by which a GPU's thread knows its place, along x, y and z.
inline constexpr std::array kBlockIndex = {"block.x", "block.y", "block.z"};
inline constexpr std::array kThreadIndex = {"thread.x", "thread.y", "thread.z"};

/// Vector accesses may run this many elements past the end of a buffer that is private to a thread.
inline constexpr int64_t kMaxLanes = 64;

struct Stmt;
using Block = std::vector<Stmt>;

struct For {
  std::string variable;
  Expr begin, end;
  LoopKind kind = LoopKind::Serial;
  std::optional<int64_t> limit;  ///< The most iterations that it can have.
  Block body;
  int axis = 0;              ///< Of the blocks or threads that it is bound to.
  std::optional<Expr> work;  ///< As `Loop::work`. Only `divide_shares` reads it.
};

struct If {
  Expr condition;
  Block body;
  Block otherwise;
};

struct Let {
  std::string variable;
  Expr value;
  Block body;
};

/// Reals that are not initialised, private to the thread or shared by a GPU's block.
struct Allocate {
  std::string buffer;
  std::vector<Expr> shape;
  Block body;
  bool shared = false;
  bool padded = false;  ///< Whether each vector has room of its own for its masked lanes.
};

struct Store {
  Expr target;
  Expr value;
  bool streaming = false;  ///< Past the caches, where the access is aligned.
};

/// `target = op(target, value)`. In a vector loop with one target, the lanes are merged.
struct Update {
  Expr target;
  Op op = Op::Add;
  Expr value;
};

struct Prefetch {
  Expr target;
};

/// Waits for every thread of the block.
struct Barrier {};

/// Merges a local buffer, element by element, between the threads along `axis`, which lie in one
/// warp. Each of them gets the result.
struct Shuffle {
  std::string buffer;
  Op op = Op::Add;
  int axis = 0;
  std::array<bool, 3> apart = {};  ///< The axes along which threads may have taken other paths.
};

struct Stmt : std::variant<For, If, Let, Allocate, Store, Update, Prefetch, Barrier, Shuffle> {
  using variant::variant;
};

/// How many blocks a GPU runs, and how many threads in each, along x, y and z.
struct Geometry {
  std::array<Expr, 3> blocks = {1, 1, 1};  ///< Over scalars and the arrays of structures.
  std::array<int, 3> threads = {1, 1, 1};

  int block_threads() const { return threads[0] * threads[1] * threads[2]; }
};

/// Runs when the launch before it has ended on every thread.
struct Launch {
  std::string name;
  std::optional<Share> share;  ///< Without it, there is one task.
  Block body;
  std::optional<Geometry> geometry;  ///< Set if it needs a GPU.
};

using Layouts = std::map<std::string, Layout, std::less<>>;

struct LoopNest {
  DType compute_type = DType::F32;
  Layouts layouts;
  Parameters parameters;
  std::vector<Launch> launches;
};

/// The statement's own expressions, and the blocks directly inside it.
std::vector<Expr*> expressions_of(Stmt& stmt);
std::vector<Block*> blocks_of(Stmt& stmt);
/// Calls `visitor` on every statement, outer ones first.
void visit(Block& block, const std::function<void(Stmt&)>& visitor);
void append(Block& block, Block more);

/// The value that `op` leaves unchanged.
Expr identity(Op op);
/// The width of a vector loop that has at most `limit` iterations.
int64_t lanes_for(int64_t limit);

std::string to_string(const LoopNest& nest);

template <typename... Visitors>
struct Overloaded : Visitors... {
  using Visitors::operator()...;
};
template <typename... Visitors>
Overloaded(Visitors...) -> Overloaded<Visitors...>;

}  // namespace sptune
