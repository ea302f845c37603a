#include "runtime/cuda/memory.h"

#include "core/error.h"
#include "runtime/cuda/device.h"

namespace sptune::cuda {
namespace {

Address address_of(const Tensor& tensor) {
  SPTUNE_ASSERT(tensor.device != kHost && tensor.is_contiguous());
  return reinterpret_cast<Address>(tensor.data);
}

}  // namespace

Tensor allocate(DType dtype, Shape shape, int ordinal) {
  const int64_t bytes = checked_bytes(dtype, shape);
  Tensor tensor{.dtype = dtype, .shape = std::move(shape), .device = ordinal};
  if (bytes == 0) return tensor;
  const UsingDevice device(ordinal);
  Address address = 0;
  check(driver().allocate.unchecked(&address, bytes),
        fmt::format("allocating {} bytes on GPU {}", bytes, ordinal).c_str());
  tensor.data = reinterpret_cast<void*>(address);
  tensor.owner = std::shared_ptr<void>(
      tensor.data, [=](void*) { release_when_idle(ordinal, [&] { driver().free(address); }); });
  return tensor;
}

Tensor upload(const Tensor& host, int ordinal) {
  SPTUNE_ASSERT(host.device == kHost);
  const Tensor copy = allocate(host.dtype, host.shape, ordinal);
  if (copy.size() == 0) return copy;
  const UsingDevice device(ordinal);
  driver().copy_to_device(address_of(copy), contiguous(host, host.dtype).data, copy.bytes());
  // A copy from pageable memory may return before it lands, and other streams would not wait.
  driver().synchronize_stream(nullptr);
  return copy;
}

Tensors upload(const Tensors& host, int ordinal) {
  Tensors copies;
  for (const auto& [name, tensor] : host) copies[name] = upload(tensor, ordinal);
  return copies;
}

void download(const Tensor& device, const Tensor& host) {
  SPTUNE_ASSERT(host.device == kHost && host.is_contiguous() && host.dtype == device.dtype &&
                host.size() == device.size());
  if (host.size() == 0) return;
  const UsingDevice current(device.device);
  driver().copy_to_host(host.data, address_of(device), host.bytes());
}

void download(const Tensors& device, const Tensors& host) {
  for (const auto& [name, tensor] : host) download(device.at(name), tensor);
}

void fill(const Tensor& device, uint8_t byte) {
  if (device.size() == 0) return;
  const UsingDevice current(device.device);
  driver().fill(address_of(device), byte, device.bytes());
  driver().synchronize_stream(nullptr);
}

}  // namespace sptune::cuda
