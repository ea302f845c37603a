// Prints a LoopNest as indented pseudo-code.
#include <fmt/core.h>

#include "schedule/nest/loop_nest.h"

namespace sptune {
namespace {

std::string prefix(const For& loop) {
  switch (loop.kind) {
    case LoopKind::Blocks: return fmt::format("{} ", kBlockIndex[loop.axis]);
    case LoopKind::Threads: return fmt::format("{} ", kThreadIndex[loop.axis]);
    case LoopKind::Unrolled: return "unrolled ";
    case LoopKind::Vector: return "vector ";
    case LoopKind::Parallel: return "parallel ";
    default: return "";
  }
}

std::string_view sharing(Share share) {
  switch (share) {
    case Share::Rows: return " on threads with equal rows";
    case Share::Entries: return " on threads with equal entries";
    default: return " on threads that take small tasks";
  }
}

std::string_view assignment(Op op) {
  switch (op) {
    case Op::Mul: return "*=";
    case Op::Max: return "max=";
    case Op::Min: return "min=";
    default: return "+=";
  }
}

class Printer {
 public:
  std::string text;

  void operator()(const For& loop) {
    line("{}for {} in {} .. {}:", prefix(loop), loop.variable, to_string(loop.begin),
         to_string(loop.end));
    indented(loop.body);
  }
  void operator()(const If& branch) {
    line("if {}:", to_string(branch.condition));
    indented(branch.body);
    if (branch.otherwise.empty()) return;
    line("else:");
    indented(branch.otherwise);
  }
  void operator()(const Let& let) {
    line("let {} = {}", let.variable, to_string(let.value));
    print(let.body);
  }
  void operator()(const Allocate& allocate) {
    line("{} {}[{}]", allocate.shared ? "shared" : "local", allocate.buffer,
         to_string(allocate.shape));
    print(allocate.body);
  }
  void operator()(const Store& store) {
    line("{}{} = {}", store.streaming ? "stream " : "", to_string(store.target),
         to_string(store.value));
  }
  void operator()(const Update& update) {
    line("{} {} {}", to_string(update.target), assignment(update.op), to_string(update.value));
  }
  void operator()(const Prefetch& prefetch) { line("prefetch {}", to_string(prefetch.target)); }
  void operator()(const Barrier&) { line("barrier"); }
  void operator()(const Shuffle& shuffle) {
    line("shuffle {} {} along {}", shuffle.buffer, assignment(shuffle.op),
         kThreadIndex[shuffle.axis]);
  }

  template <typename... Args>
  void line(fmt::format_string<Args...> format, Args&&... args) {
    text.append(2 * depth_, ' ') += fmt::format(format, std::forward<Args>(args)...) + '\n';
  }
  void indented(const Block& block) {
    ++depth_;
    print(block);
    --depth_;
  }

 private:
  void print(const Block& block) {
    for (const Stmt& stmt : block) std::visit(*this, stmt);
  }

  size_t depth_ = 0;
};

}  // namespace

std::string to_string(const LoopNest& nest) {
  Printer printer;
  for (const Launch& launch : nest.launches) {
    if (const auto& on = launch.geometry) {
      printer.line("launch {} on blocks [{}] of threads [{}]:", launch.name,
                   to_string({on->blocks.begin(), on->blocks.end()}),
                   to_string({on->threads.begin(), on->threads.end()}));
    } else {
      printer.line("launch {}{}:", launch.name, launch.share ? sharing(*launch.share) : "");
    }
    printer.indented(launch.body);
  }
  return printer.text;
}

}  // namespace sptune
