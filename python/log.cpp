// The log as the sweep and the report read it, and what they share with the other verbs.
#include "db/log.h"

#include "bindings.h"
#include "core/duration_text.h"
#include "core/io/file.h"
#include "core/io/graph_source.h"
#include "runtime/best.h"
#include "runtime/workload_names.h"
#include "schedule/schedule.h"

namespace sptune {
namespace {

using Path = std::filesystem::path;

/// What a log holds need not be UTF-8.
nb::str text(std::string_view bytes) {
  return nb::steal<nb::str>(PyUnicode_DecodeUTF8(bytes.data(), std::ssize(bytes), "replace"));
}

template <typename Owner>
auto text_of(std::string Owner::* member) {
  return [member](const Owner& self) { return text(self.*member); };
}

template <typename Owner>
nb::bytes thumbnail_of(const Owner& self) {
  return nb::bytes(self.thumbnail.data(), self.thumbnail.size());
}

void bind_logged_workload(nb::module_& module) {
  using Self = const LoggedWorkload&;
  nb::class_<LoggedWorkload>(module, "LoggedWorkload")
      .def_ro("id", &LoggedWorkload::id)
      .def_prop_ro("key", [](Self self) { return portable_key(self.key); })
      .def_prop_ro("title", [](Self self) { return text(workload_title(self)); })
      .def_prop_ro("op", text_of(&LoggedWorkload::op))
      .def_prop_ro("graph_name", text_of(&LoggedWorkload::graph_name))
      .def_prop_ro("graph_hash", [](Self self) { return text(self.key.graph_hash); })
      .def_prop_ro("chip", [](Self self) { return text(self.key.chip); })
      .def_prop_ro("threads", [](Self self) { return self.key.threads; })
      .def_prop_ro("dtype", [](Self self) { return to_string(self.key.dtype); })
      .def_prop_ro("values", [](Self self) { return to_string(self.key.values); })
      .def_prop_ro("rows", [](Self self) { return self.stats.rows; })
      .def_prop_ro("columns", [](Self self) { return self.stats.columns; })
      .def_prop_ro("entries", [](Self self) { return self.stats.entries; })
      .def_prop_ro("empty_rows", [](Self self) { return self.stats.empty_rows; })
      .def_prop_ro("max_degree", [](Self self) { return self.stats.max_degree; })
      .def_prop_ro("mean_degree", [](Self self) { return self.stats.mean_degree; })
      .def_ro("degrees", &LoggedWorkload::degrees)
      .def_prop_ro("thumbnail", &thumbnail_of<LoggedWorkload>);
}

void bind_records(nb::module_& module) {
  nb::class_<Record>(module, "Record")
      .def_prop_ro("schedule", text_of(&Record::schedule))
      .def_prop_ro("status", [](const Record& self) { return to_string(self.status); })
      .def_prop_ro("confirmed", &Record::confirmed)
      .def_ro("seconds", &Record::seconds)
      .def_ro("predicted_seconds", &Record::predicted_seconds)
      .def_ro("spread", &Record::spread)
      .def_ro("pack_seconds", &Record::pack_seconds)
      .def_ro("packed_bytes", &Record::packed_bytes)
      .def_ro("compiler_version", &Record::compiler_version)
      .def_prop_ro("knobs", text_of(&Record::knobs))
      .def_prop_ro("message", text_of(&Record::message))
      .def_prop_ro("loop_nest", text_of(&Record::loop_nest))
      .def_prop_ro("thumbnail", &thumbnail_of<Record>);

  using Self = const BestRecord&;
  nb::class_<BestRecord>(module, "Best")
      .def_ro("record", &BestRecord::record)
      .def_ro("default_seconds", &BestRecord::default_seconds)
      .def_prop_ro("trials", [](Self self) { return self.workload.trial_count; })
      .def_prop_ro("speed_up",
                   [](Self self) -> std::optional<double> {
                     if (!self.default_seconds || !self.record.seconds) return std::nullopt;
                     return *self.default_seconds / *self.record.seconds;
                   })
      .def_prop_ro("break_even_calls", [](Self self) {
        return break_even_calls(self.default_seconds.value_or(0), self.record.seconds.value_or(0),
                                self.record.pack_seconds);
      });
}

}  // namespace

void bind_log(nb::module_& module) {
  bind_logged_workload(module);
  bind_records(module);
  nb::class_<Log>(module, "Log")
      .def("workloads", &Log::all_workloads, nb::arg("after_id") = 0)
      .def("workload", &Log::workload)
      .def("default_trial",
           [](const Log& self, const LoggedWorkload& workload) {
             return self.default_trial(workload.id, kCompilerVersion);
           })
      .def("records", [](const Log& self,
                         const LoggedWorkload& workload) { return self.records(workload.id); })
      .def("best", [](const Log& self, const LoggedWorkload& workload, int64_t calls) {
        return best_of(self, workload, calls);
      });
  module.attr("COMPILER_VERSION") = kCompilerVersion;
  module.def("open_log", [](const Path& path) { return Log::open_existing(path); });
  module.def("create_log", [](const Path& path) { Log::open(path); });
  module.def("duration_text", &duration_text);
  module.def("source_files", &source_files);
  module.def("write_whole", [](const Path& path, const nb::bytes& data) {
    write_whole(path, [&](std::FILE* file) { write_bytes(file, {data.c_str(), data.size()}); });
  });
}

}  // namespace sptune
