#include "runtime/cuda/launcher.h"

#include <algorithm>

#include "codegen/gpu/ptx.h"
#include "core/data/recent.h"
#include "core/error.h"
#include "runtime/cuda/device.h"
#include "runtime/cuda/memory.h"

namespace sptune::cuda {

Launcher::Launcher(const LoopNest& nest, int ordinal, DiskCache cache)
    : nest_(nest), ordinal_(ordinal), cache_(std::move(cache)), aligned_(load(true)) {}

Launcher::Module Launcher::load(bool aligned) const {
  constexpr size_t kRecentModules = 128;
  static std::mutex mutex;
  static auto& recent = *new Recent<Module>(kRecentModules);  // Plans may outlive `main`.
  const std::string key = "gpu kernel " + gpu_digest(nest_, aligned);
  const std::string key_here = fmt::format("{} on {}", key, ordinal_);
  const std::scoped_lock lock(mutex);
  if (const Module* found = recent.find(key_here)) return *found;
  std::optional<std::string> image = cache_.read(key);
  if (!image) {
    image = gpu_image(nest_, aligned);
    cache_.write(key, *image);
  }
  const Module module = load_image(*image);
  recent.add(key_here, module);
  return module;
}

Launcher::Module Launcher::load_image(const std::string& image) const {
  const UsingDevice device(ordinal_);
  std::array<char, 2048> log{};
  std::array<int, 2> options = {kJitErrorLog, kJitErrorLogSize};
  std::array<void*, 2> values = {log.data(), reinterpret_cast<void*>(log.size() - 1)};
  Handle handle = nullptr;
  try {
    driver().load_module(&handle, image.c_str(), options.size(), options.data(), values.data());
  } catch (const Error& failure) {
    throw Error("{}\n{}", failure.what(), log.data());
  }
  Module module{std::shared_ptr<void>(handle, [ordinal = ordinal_](Handle loaded) {
    release_when_idle(ordinal, [&] { driver().unload_module(loaded); });
  })};
  for (size_t launch = 0; launch < nest_.launches.size(); ++launch) {
    driver().module_function(&module.functions.emplace_back(), handle, gpu_entry(launch).c_str());
  }
  return module;
}

void Launcher::upload(Prepared& prepared) {
  if (prepared.workspace_bytes > 0) pool_ = memory_pool(ordinal_);
  std::vector<Tensor> arrays;
  for (const auto& [argument, packed] : prepared.arrays) {
    if (packed.uploaded->device != ordinal_)
      *packed.uploaded = cuda::upload(packed.array, ordinal_);
    prepared.arguments[argument].buffer = arrays.emplace_back(*packed.uploaded).data;
  }
  prepared.arrays.clear();
  arrays_ = std::move(arrays);
}

void Launcher::operator()(const Prepared& prepared, const Tensors& inputs, const Tensors& outputs,
                          Handle stream) const {
  std::vector<Argument> arguments = prepared.arguments;
  std::vector<void*> places;
  places.reserve(arguments.size());
  uintptr_t address_bits = 0;
  for (const auto& [name, parameter] : nest_.parameters) {
    Argument& argument = arguments[places.size()];
    places.push_back(&argument);
    if (parameter.source.kind != Source::Kind::Argument) continue;
    const std::string& operand = parameter.source.of;
    argument.buffer = (inputs.contains(operand) ? inputs : outputs).at(operand).data;
    address_bits |= reinterpret_cast<uintptr_t>(argument.buffer);
  }
  const Module* module = &aligned_;
  if (address_bits % kGpuAlignment != 0) {
    const std::scoped_lock lock(compiling_);
    if (!unaligned_) unaligned_ = load(false);
    module = &*unaligned_;
  }

  const UsingDevice device(ordinal_);
  Address workspace = 0;
  if (prepared.workspace_bytes > 0) {
    driver().allocate_on_stream(&workspace, prepared.workspace_bytes, pool_, stream);
  }
  for (const Prepared::Workspace& part : prepared.workspaces) {
    arguments[part.argument].scalar = static_cast<int64_t>(workspace) + part.offset;
  }
  Result launched = 0;
  for (size_t launch = 0; launch < nest_.launches.size() && launched == 0; ++launch) {
    const std::array<int64_t, 3>& grid = prepared.grids[launch];
    const std::array<int, 3>& block = nest_.launches[launch].geometry->threads;
    if (std::ranges::min(grid) <= 0) continue;
    launched =
        driver().launch.unchecked(module->functions[launch], grid[0], grid[1], grid[2], block[0],
                                  block[1], block[2], 0, stream, places.data(), nullptr);
  }
  const Result freed = workspace != 0 ? driver().free_on_stream.unchecked(workspace, stream) : 0;
  check(launched, driver().launch.symbol);
  check(freed, driver().free_on_stream.symbol);
}

}  // namespace sptune::cuda
