#include "arrays.h"

#include <nanobind/ndarray.h>

#include <algorithm>
#include <array>

#include "core/error.h"

namespace nb = nanobind;

namespace sptune {
namespace {

using Code = nb::dlpack::dtype_code;

struct SharedType {
  DType ours;
  Code code;

  nb::dlpack::dtype theirs() const {
    return {static_cast<uint8_t>(code), static_cast<uint8_t>(8 * byte_size(ours)), 1};
  }
};

constexpr std::array<SharedType, 8> kSharedTypes = {{{DType::F32, Code::Float},
                                                     {DType::F64, Code::Float},
                                                     {DType::BF16, Code::Bfloat},
                                                     {DType::F16, Code::Float},
                                                     {DType::I32, Code::Int},
                                                     {DType::I64, Code::Int},
                                                     {DType::U16, Code::UInt},
                                                     {DType::U32, Code::UInt}}};

std::string describe(nb::handle array) {
  std::string text = nb::inst_name(array).c_str();
  const nb::object dtype = nb::getattr(array, "dtype", nb::none());
  if (!dtype.is_none()) text += fmt::format(" of {}", nb::str(nb::handle(dtype)).c_str());
  return text;
}

[[noreturn]] void refuse_type(nb::handle array, std::string_view name, std::string_view wanted) {
  throw nb::type_error(fmt::format("{} must be {}, not {}", name, wanted, describe(array)).c_str());
}

template <typename... Constraints>
Tensor import_as(nb::handle object, std::string_view name, std::string_view wanted) {
  auto array = std::make_shared<nb::ndarray<nb::device::cpu, Constraints...>>();
  if (object.is_none() || !nb::try_cast(object, *array, /*convert=*/false)) {
    refuse_type(object, name, wanted);
  }
  const auto* type = std::ranges::find(kSharedTypes, array->dtype(), &SharedType::theirs);
  if (type == kSharedTypes.end()) {
    refuse_type(object, name, "of a real type, or of integers of 32 or 64 bits");
  }
  return {.dtype = type->ours,
          .shape = {array->shape_ptr(), array->shape_ptr() + array->ndim()},
          .strides = {array->stride_ptr(), array->stride_ptr() + array->ndim()},
          .data = const_cast<void*>(static_cast<const void*>(array->data())),
          .owner = array};
}

}  // namespace

bool is_torch_tensor(nb::handle array) {
  const nb::handle torch = PyDict_GetItemString(PyImport_GetModuleDict(), "torch");
  return torch.is_valid() && nb::isinstance(array, torch.attr("Tensor"));
}

Tensor import_tensor(nb::handle array, std::string_view name, Use use) {
  if (is_torch_tensor(array) && nb::cast<bool>(array.attr("requires_grad"))) {
    throw Error("{0} requires a gradient, and a plan computes none; pass {0}.detach()", name);
  }
  return use == Use::Read
             ? import_as<nb::ro>(array, name, "a dense NumPy array or torch tensor on the CPU")
             : import_as<>(array, name, "a writable NumPy array or torch tensor on the CPU");
}

nb::object export_tensor(Tensor tensor, bool to_torch) {
  const auto* kept = new Tensor(std::move(tensor));
  const nb::capsule owner(kept, [](void* held) noexcept { delete static_cast<Tensor*>(held); });
  const std::vector<size_t> shape(kept->shape.begin(), kept->shape.end());
  const nb::ndarray<> array(
      kept->data, shape.size(), shape.data(), owner, /*strides=*/nullptr,
      std::ranges::find(kSharedTypes, kept->dtype, &SharedType::ours)->theirs());
  return to_torch || kept->dtype == DType::BF16 ? nb::cast(nb::ndarray<nb::pytorch>(array))
                                                : nb::cast(nb::ndarray<nb::numpy>(array));
}

}  // namespace sptune
