// The `sptune` command: its verbs, their options, and the exit status.
#include <CLI/App.hpp>
#include <CLI/Config.hpp>
#include <CLI/Formatter.hpp>
#include <csignal>

#include "core/io/words.h"
#include "core/language/suggestion.h"
#include "runtime/find_target.h"
#include "tools/sptune/verbs.h"

namespace sptune {
namespace {

constexpr int kBadInput = 2;
constexpr int kInternalError = 3;

int64_t parse_count(std::string_view option, std::string_view word, int64_t least, int64_t most) {
  const std::optional<int64_t> number = parse_integer(word);
  if (number && *number >= least && *number <= most) return *number;
  throw Error("{} needs a whole number from {} to {}, not {}", option, least, most, excerpt(word));
}

std::pair<std::string, std::string> split_assignment(std::string_view option,
                                                     std::string_view text) {
  const size_t equals = text.find('=');
  if (equals == 0 || equals == std::string_view::npos || equals + 1 == text.size()) {
    throw Error("{} needs NAME=VALUE, not {}", option, excerpt(text));
  }
  return {std::string(text.substr(0, equals)), std::string(text.substr(equals + 1))};
}

/// `F=32,128`, and `M=4,N=8` too.
void add_dims(Options& options, const std::string& text) {
  std::string name = split_assignment("--dim", text).first;
  for (const std::string_view word : split_words(text, ",")) {
    std::string size(word);
    if (word.find('=') != std::string_view::npos)
      std::tie(name, size) = split_assignment("--dim", word);
    options.dims[name].push_back(parse_count("--dim " + name, size, 0, kMaxExtent));
  }
}

ValuesKind parse_values(const std::string& word) {
  for (const ValuesKind kind : {ValuesKind::None, ValuesKind::Fixed, ValuesKind::Call}) {
    if (to_string(kind) == word) return kind;
  }
  throw Error("--values needs none, fixed or call, not {}", excerpt(word));
}

/// One verb's part of the command line. Its methods add arguments and options, and chain.
class Verb {
 public:
  using Action = int (*)(const Options&);

  Verb(CLI::App& app, Options& options, int& status, const std::string& name, Action action,
       const std::string& summary, const std::string& example)
      : command_(*app.add_subcommand(name, summary)), options_(options) {
    command_.footer("Example:\n  sptune " + example);
    command_.callback([&options, &status, action] { status = action(options); });
  }

  /// `take` is called each time that the option is given.
  CLI::Option* add(const std::string& name, const std::string& value, const std::string& help,
                   const std::function<void(const std::string&)>& take) {
    const auto take_each = [take](const CLI::results_t& words) {
      for (const std::string& word : words) take(word);
      return true;
    };
    return command_.add_option(name, take_each, help)
        ->type_name(value)
        ->multi_option_policy(CLI::MultiOptionPolicy::TakeAll);
  }

  CLI::Option* add_text(const std::string& name, const std::string& value, const std::string& help,
                        std::string& target) {
    return add(name, value, help, [name, &target](const std::string& word) {
      if (word.empty()) throw Error("{} is empty", name);
      target = word;
    });
  }

  template <typename Number, typename Target>
  void add_count(const std::string& name, const std::string& help, Target& target, Number least,
                 Number most = std::numeric_limits<Number>::max()) {
    add(name, "N", help, [=, &target](const std::string& word) {
      target = static_cast<Number>(parse_count(name, word, least, most));
    });
  }

  void add_assignments(const std::string& name, const std::string& value, const std::string& help,
                       Files& target) {
    add(name, value, help, [name, &target](const std::string& text) {
      const auto [place, is_new] = target.insert(split_assignment(name, text));
      if (!is_new) throw Error("{} gives {} twice", name, place->first);
    });
  }

  Verb& op(bool required) {
    add_text("OP", "", "A built-in operator, or a .sp file", options_.op)->required(required);
    add_assignments("--set", "NAME=VALUE",
                    "A parameter, such as reduce=max; gradient=X,W gives the backward pass",
                    options_.settings);
    return *this;
  }

  Verb& graph(bool required) {
    GraphOptions& graph = options_.graph_options;
    add_text("GRAPH", "", "A file, or gen:social|uniform|mesh|block[,nodes=N][,degree=N][,seed=N]",
             options_.graph)
        ->required(required);
    command_.add_flag("--undirected", graph.undirected, "Add each missing reverse edge");
    command_.add_flag("--transpose", graph.transpose, "Reverse every edge");
    command_.add_flag("--self-loops", graph.self_loops, "Give each node exactly one loop");
    add_count("--nodes", "The number of nodes, if more than the file's", graph.nodes, 0);
    command_.add_flag("--relabel", graph.relabel,
                      "Number names or sparse ids from 0, and write the mapping");
    add_text("--mapping", "FILE", "Where --relabel writes; else GRAPH.mapping.csv",
             graph.mapping_file);
    add("--columns", "SOURCE,TARGET[,WEIGHT]", "Of an edge list: names, or numbers from 1",
        [&graph](const std::string& text) {
          const std::vector<std::string_view> words = split_words(text, ",");
          graph.columns.assign(words.begin(), words.end());
        });
    add_text("--format", "edges|triples|mtx|metis|dimacs|smtx|tns",
             "Of a text file, if its name does not say", graph.format);
    return *this;
  }

  Verb& sizes_and_types() {
    Options& options = options_;
    add("--dim", "NAME=N[,N...]", "The size of a dimension",
        [&options](const std::string& text) { add_dims(options, text); });
    add("--dtype", "f32|f64|bf16|f16", "The type of the operands; else that of --in, else f32",
        [&options](const std::string& word) { options.dtype = parse_real_dtype(word); });
    add("--values", "none|fixed|call", "Edge values: all 1, the graph's, or given with each call",
        [&options](const std::string& word) { options.values = parse_values(word); });
    return *this;
  }

  Verb& workload(bool op_required) {
    op(op_required).graph(false).sizes_and_types();
    add_assignments("--in", "NAME=FILE", "An input: an .npy array, or a further structure",
                    options_.inputs);
    return calls().machine();
  }

  Verb& calls() {
    add_count("--calls", "How many calls share the cost of packing (100000)", options_.calls,
              int64_t{1});
    return *this;
  }

  Verb& training() {
    add("LOG", "", "The logs to learn from; else that of --db",
        [&logs = options_.logs](const std::string& path) { logs.push_back(path); })
        ->expected(-1);
    command_.add_flag("--fresh", options_.fresh, "Start from random weights, not the shipped ones");
    add_count("--seed", "Of the training (0)", options_.seed, int64_t{0});
    add("--target", "cpu|cuda", "Whose trials to learn from (cpu)",
        [&target = options_.target](const std::string& word) {
          if (word != "cpu" && !gpu_named(word)) {
            throw Error("one model serves every CPU, so --target needs cpu or cuda, not {}",
                        excerpt(word));
          }
          target = word;
        });
    return common();
  }

  Verb& flag(const std::string& name, const std::string& help, bool& target) {
    command_.add_flag(name, target, help);
    return *this;
  }

  Verb& schedule() {
    add_text("--schedule", "FILE", "Use this schedule, not the log's", options_.schedule_file);
    return *this;
  }

  Verb& listing() {
    command_.add_flag("--all-chips", options_.all_chips, "Also list what other chips measured");
    command_.add_flag("--csv", options_.csv, "Print the result as CSV, for a spreadsheet");
    return *this;
  }

  /// Every verb takes these, so that a script can pass them to all.
  Verb& common() {
    add_text("--db", "FILE", "The log; else $SPTUNE_DB, else under the XDG data folder",
             options_.db);
    return flag("--json", "Print the result as JSON", options_.json);
  }

  /// For the verbs that make kernels, or choose among their records.
  Verb& machine() {
    add("--target", "cpu|cuda[:N]", "Where kernels run",
        [&target = options_.target](const std::string& word) {
          gpu_named(word);
          target = word;
        });
    add("--cpu", "NAME", "Generate code for this CPU, such as haswell, not for this machine's",
        [&target = options_.target](const std::string& name) { target = "cpu:" + name; })
        ->excludes("--target");
    add_count("--threads", "Else OpenMP's default", options_.threads, 1, kMaxThreads);
    return *this;
  }

 private:
  CLI::App& command_;
  Options& options_;
};

void add_model_verbs(CLI::App& app, Options& options, int& status) {
  CLI::App& model = *app.add_subcommand("model", "Train the search's networks, or score them");
  model.footer("Example:\n  sptune model train")->require_subcommand(1);
  Verb(model, options, status, "train", model_train_verb,
       "Fit the networks to logs, for later runs with the log of --db", "model train team.db")
      .training()
      .add_text("-o,--output", "FILE", "Else beside the log, where `tune` finds it",
                options.output_file);
  Verb(model, options, status, "eval", model_eval_verb,
       "Score what `train` would fit, on graphs that are left out of it", "model eval team.db")
      .training()
      .add_count("--folds", "Into how many parts the graphs are dealt (4)", options.folds, 2);
}

void add_search_options(Verb& tune, Options& options) {
  tune.add_text("--layer", "gcn|sage|gin|gat|transformer",
                "In place of OP: all that this PyG layer runs, backward included", options.layer);
  tune.add_count("--trials", "At most this many for each size", options.trials, 1);
  tune.add("--seconds", "S", "At most this long for each size",
           [&options](const std::string& word) {
             options.seconds = parse_real(word);
             if (!options.seconds) throw Error("--seconds needs a number, not {}", excerpt(word));
           });
  tune.add_text("--strategy", "walker|anneal|random|exhaustive|survey", "How to search (walker)",
                options.strategy);
  tune.add_count("--seed", "Of the search (0)", options.seed, int64_t{0});
  tune.add_text("--name", "NAME", "What the log calls the graph; else GRAPH", options.name);
  tune.flag("--dry-run", "Only check and list the workloads", options.dry_run);
  tune.add_count("--only", "Just this one of those that --dry-run lists", options.only, 1);
}

void add_sweep_options(Verb& sweep, Options& options) {
  sweep.add_text("FILE", "", "The grid, in TOML", options.sweep_file)->required();
  sweep.add_text("--scheduler", "ADDRESS", "Tune on this Dask cluster", options.scheduler);
  sweep.add_count("--wait", "Seconds to wait when no worker can go on (600)", options.wait_seconds,
                  0);
  sweep.flag("--again", "Also tune the workloads that the log holds", options.again);
  sweep.flag("--dry-run", "Only check and list the workloads", options.dry_run);
}

void add_db_verbs(CLI::App& app, Options& options, int& status) {
  CLI::App& db = *app.add_subcommand("db", "Describe the log, add other logs to it, or shrink it");
  db.footer("Example:\n  sptune db stats")->require_subcommand(1);
  Verb(db, options, status, "stats", db_stats_verb,
       "Count what the log holds, and check it for damage", "db stats")
      .common();
  Verb(db, options, status, "merge", db_merge_verb,
       "Add the trials of other logs that this one lacks", "db merge node1.db node2.db --db all.db")
      .common()
      .add("OTHER", "", "The logs to read",
           [&options](const std::string& path) { options.logs.push_back(path); })
      ->required()
      ->expected(-1);
  Verb(db, options, status, "prune", db_prune_verb,
       "Remove for good the trials that are not the best for any --calls", "db prune")
      .common();
}

void add_verbs(CLI::App& app, Options& options, int& status) {
  const auto verb = [&](const char* name, Verb::Action action, const char* summary,
                        const char* example) {
    return Verb(app, options, status, name, action, summary, example);
  };
  verb("ops", ops_verb, "List the operators, or print one's definition", "ops spmm")
      .op(false)
      .common();
  verb("info", info_verb, "Describe a graph, and how its file was understood",
       "info edges.csv --relabel --undirected")
      .graph(true)
      .common();
  verb("gen", gen_verb, "Write a generated graph, or convert one",
       "gen gen:social,nodes=50000,degree=20 -o social.npz")
      .graph(true)
      .common()
      .add_text("-o,--output", "FILE", "An .npz or .mtx file", options.output_file)
      ->required();
  add_search_options(verb("tune", tune_verb, "Search for the fastest schedule, and log the trials",
                          "tune spmm gen:social --dim F=32,128 --seconds 5")
                         .workload(false)
                         .common(),
                     options);
  add_sweep_options(verb("sweep", sweep_verb,
                         "Tune a grid of workloads, here or on a Dask cluster; exit 1 if one fails",
                         "sweep grid.toml")
                        .machine()
                        .common(),
                    options);
  verb("report", report_verb, "Write the log as a page with plots", "report -o report.html")
      .calls()
      .common()
      .add_text("-o,--output", "FILE", "The page", options.output_file)
      ->required();
  verb("chip", chip_verb, "Print the chip and the threads under which this machine logs", "chip")
      .machine()
      .common();
  verb("best", best_verb,
       "Print the best record of each matching workload; exit 1 if there is none",
       "best spmm gen:social --dim F=128")
      .workload(false)
      .listing()
      .common();
  verb("run", run_verb, "Apply an operator to arrays, with the best schedule",
       "run spmm graph.npz --in X=x.npy --out Y=y.npy")
      .workload(true)
      .schedule()
      .common()
      .add_assignments("--out", "NAME=FILE", "Where to write an output, as .npy", options.outputs);
  verb("show", show_verb, "Print one stage of compilation, of the best schedule",
       "show spmm gen:social --dim F=64 --stage loops")
      .workload(true)
      .schedule()
      .common()
      .add_text("--stage", "", "What to print (schedule)", options.stage)
      ->check(CLI::IsMember({"program", "schedule", "loops", "flat", "llvm", "asm", "ptx"}));
  Verb exporting = verb("export", export_verb, "Write a kernel for C programs that lack sptune",
                        "export spmm graph.npz --dim F=128 -o out");
  exporting.workload(true).schedule().common();
  exporting.add_text("--name", "NAME", "Of the files and functions; else the operator's",
                     options.name);
  exporting.add_text("-o,--output", "DIR", "The folder", options.output_file)->required();
  verb("check", check_verb, "Compare every operator, or one, with the reference; exit 1 on a fault",
       "check spmm --dtype f64")
      .op(false)
      .sizes_and_types()
      .machine()
      .common();
  add_db_verbs(app, options, status);
}

/// Blames the first word that the innermost verb could not place, since other faults follow from
/// it.
std::string mistake_in(const CLI::App& app, const std::string& command, const CLI::Error& found) {
  if (!app.get_subcommands().empty()) {
    const CLI::App& verb = *app.get_subcommands().front();
    if (app.remaining().empty()) return mistake_in(verb, command + " " + verb.get_name(), found);
  }
  const std::string help = fmt::format("; see `{} --help`", command);
  if (app.remaining().empty()) return found.what() + help;

  const std::string word = app.remaining().front();
  const bool is_option = word.starts_with('-');
  const std::string name = is_option ? word.substr(0, word.find('=')) : word;
  std::vector<std::string> verbs;
  std::vector<std::string> options;
  for (const CLI::App* verb : app.get_subcommands({})) verbs.push_back(verb->get_name());
  for (const CLI::Option* option : app.get_options()) {
    for (const std::string& known : option->get_lnames()) options.push_back("--" + known);
  }
  std::string remedy = is_option ? suggestion(name, options) : suggestion(name, verbs);
  if (remedy.empty() && !is_option) remedy = suggestion("--" + name, options);
  const char* kind = is_option ? "option" : verbs.empty() ? "place for" : "verb";
  return fmt::format("`{}` has no {} {}{}", command, kind, excerpt(name),
                     remedy.empty() ? help : remedy);
}

int run_command(int argc, char** argv) {
  CLI::App app("Finds the fastest kernel for a sparse operator on your graph and machine.",
               "sptune");
  app.footer(
      "`sptune VERB --help` gives a verb's options.\n\n"
      "Example:\n  sptune tune spmm gen:social --dim F=128");
  app.set_version_flag("--version", "sptune " SPTUNE_VERSION);
  app.require_subcommand(0, 1);
  Options options;
  int status = 0;
  add_verbs(app, options, status);
  add_model_verbs(app, options, status);
  try {
    app.parse(argc, argv);
  } catch (const CLI::Success& request) {
    return app.exit(request);
  } catch (const CLI::ParseError& mistake) {
    throw Error("{}", mistake_in(app, "sptune", mistake));
  }
  if (app.get_subcommands().empty()) {
    fmt::print(stderr, "{}", app.help());
    return kBadInput;
  }
  if (std::fflush(stdout) != 0) throw Error("cannot write to standard output");
  return status;
}

int report(const char* message, int status) {
  std::fprintf(stderr, "sptune: %s\n", message);
  return status;
}

}  // namespace
}  // namespace sptune

int main(int argc, char** argv) {
  using sptune::report;
  std::signal(SIGXFSZ, SIG_IGN);  // A limit on the size of files is then an error like a full disk.
  try {
    return sptune::run_command(argc, argv);
  } catch (const std::runtime_error& mistake) {
    return report(mistake.what(), sptune::kBadInput);
  } catch (const std::bad_alloc&) {
    return report("this needs more memory than there is", sptune::kBadInput);
  } catch (const std::exception& fault) {
    return report(fault.what(), sptune::kInternalError);
  }
}
