// The file holds the arrays, then a MessagePack index of them and of everything else, then the
// offset of that index.
#include "runtime/workload_file.h"

#include <sys/mman.h>
#include <unistd.h>

#include <cerrno>
#include <cstring>
#include <nlohmann/json.hpp>

#include "core/error.h"

namespace sptune {
namespace {

using nlohmann::json;

constexpr int64_t kAlignment = 64;

class Writer {
 public:
  explicit Writer(const Descriptor& file) : file_(file) {}

  /// Returns the offset.
  int64_t append(const void* data, int64_t bytes) {
    const int64_t offset = (end_ + kAlignment - 1) / kAlignment * kAlignment;
    for (int64_t done = 0; done < bytes;) {
      const auto written = TEMP_FAILURE_RETRY(pwrite(
          file_.number(), static_cast<const char*>(data) + done, bytes - done, offset + done));
      if (written < 0) throw Error("cannot hand the graph to the tuner: {}", std::strerror(errno));
      done += written;
    }
    end_ = offset + bytes;
    return offset;
  }

  template <typename T>
  json write(const Array<T>& array) {
    return {{"offset", append(array.data(), array.size() * sizeof(T))}, {"size", array.size()}};
  }

  json write(const Tensor& tensor) {
    const Tensor dense = contiguous(tensor, tensor.dtype);
    return {{"offset", append(dense.data, dense.bytes())},
            {"dtype", dense.dtype},
            {"shape", dense.shape}};
  }

  json write(const SparseTensor& tensor) {
    json result{{"origin", write(tensor.origin)}};
    for (const Level& level : tensor.levels) {
      result["levels"].push_back({{"extent", level.extent},
                                  {"offsets", write(level.offsets)},
                                  {"coordinates", write(level.coordinates)}});
    }
    if (tensor.values) result["values"] = write(*tensor.values);
    return result;
  }

 private:
  const Descriptor& file_;
  int64_t end_ = 0;
};

class Reader {
 public:
  explicit Reader(const Descriptor& file) : bytes_(lseek(file.number(), 0, SEEK_END)) {
    void* start = mmap(nullptr, bytes_, PROT_READ, MAP_SHARED, file.number(), 0);
    if (start == MAP_FAILED) throw Error("cannot map the graph: {}", std::strerror(errno));
    mapping_.reset(static_cast<char*>(start), [bytes = bytes_](char* at) { munmap(at, bytes); });
  }

  json index() const {
    const char* end = mapping_.get() + bytes_ - sizeof(int64_t);
    const char* begin = mapping_.get() + *reinterpret_cast<const int64_t*>(end);
    return json::from_msgpack(begin, end, /*strict=*/false);
  }

  template <typename T>
  Array<T> array(const json& entry) const {
    return {{static_cast<const T*>(data(entry)), entry.at("size").get<size_t>()}, mapping_};
  }

  Tensor tensor(const json& entry) const {
    return {.dtype = entry.at("dtype").get<DType>(),
            .shape = entry.at("shape").get<Shape>(),
            .data = data(entry),
            .owner = mapping_};
  }

  SparseTensor structure(const json& entry) const {
    SparseTensor result{.origin = array<int64_t>(entry.at("origin"))};
    for (const json& level : entry.at("levels")) {
      result.levels.push_back({level.at("extent").get<int64_t>(),
                               array<int64_t>(level.at("offsets")),
                               array<int32_t>(level.at("coordinates"))});
    }
    if (entry.contains("values")) result.values = tensor(entry.at("values"));
    return result;
  }

 private:
  void* data(const json& entry) const { return mapping_.get() + entry.at("offset").get<int64_t>(); }

  int64_t bytes_;
  std::shared_ptr<char> mapping_;
};

}  // namespace

Descriptor write_workload_file(const Workload& workload) {
  Descriptor file(memfd_create("sptune-workload", MFD_CLOEXEC), "make a file in memory");
  Writer writer(file);
  json index{{"text", workload.program.text},
             {"origin", workload.program.origin},
             {"settings", workload.program.settings},
             {"dims", workload.dims},
             {"graph_dims", workload.graph_dims},
             {"dtype", workload.dtype},
             {"values", workload.values},
             {"inputs", workload.inputs},
             {"outputs", workload.outputs},
             {"structures", json::object()},
             {"indices", json::object()}};
  for (const auto& [name, tensor] : workload.structures) {
    index["structures"][name] = writer.write(tensor);
  }
  for (const auto& [name, tensor] : workload.indices) index["indices"][name] = writer.write(tensor);
  const std::vector<uint8_t> packed = json::to_msgpack(index);
  const int64_t offset = writer.append(packed.data(), std::ssize(packed));
  writer.append(&offset, sizeof(offset));
  return file;
}

Workload map_workload_file(const Descriptor& file) {
  const Reader reader(file);
  const json index = reader.index();
  Workload workload{.program = parse_program(index.at("text").get<std::string>(),
                                             index.at("origin").get<std::string>(),
                                             index.at("settings").get<Settings>())};
  index.at("dims").get_to(workload.dims);
  index.at("graph_dims").get_to(workload.graph_dims);
  index.at("dtype").get_to(workload.dtype);
  index.at("values").get_to(workload.values);
  index.at("inputs").get_to(workload.inputs);
  index.at("outputs").get_to(workload.outputs);
  for (const auto& entry : index.at("structures").items()) {
    workload.structures[entry.key()] = reader.structure(entry.value());
  }
  for (const auto& entry : index.at("indices").items()) {
    workload.indices[entry.key()] = reader.tensor(entry.value());
  }
  return workload;
}

}  // namespace sptune
