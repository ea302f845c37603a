#include "arrays.h"

#include <nanobind/ndarray.h>

#include <algorithm>
#include <array>
#include <optional>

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

/// The parts of torch that each call needs. `Tensor.__dlpack__` is Python, and far slower.
struct Torch {
  nb::handle tensor_type, to_dlpack, from_dlpack, is_grad_enabled, increment_version;
  nb::handle get_num_threads, is_tracing, are_transforms_active, forward_ad;
  nb::handle requires_grad, is_neg, current_level;  ///< Names of attributes.
};

/// Null until something else has imported torch.
const Torch* loaded_torch() {
  static std::optional<Torch> torch;
  if (torch) return &*torch;
  const nb::handle module = PyDict_GetItemString(PyImport_GetModuleDict(), "torch");
  if (!module.is_valid() || !nb::hasattr(module, "from_dlpack")) return nullptr;
  const auto keep = [](nb::object object) { return object.release(); };
  torch = Torch{keep(module.attr("Tensor")),
                keep(module.attr("_C").attr("_to_dlpack")),
                keep(module.attr("_C").attr("_from_dlpack")),
                keep(module.attr("is_grad_enabled")),
                keep(module.attr("_C").attr("_increment_version")),
                keep(module.attr("get_num_threads")),
                keep(module.attr("_C").attr("_is_tracing")),
                keep(module.attr("_C").attr("_are_functorch_transforms_active")),
                keep(module.attr("autograd").attr("forward_ad")),
                PyUnicode_InternFromString("requires_grad"),
                PyUnicode_InternFromString("is_neg"),
                PyUnicode_InternFromString("_current_level")};
  return &*torch;
}

bool needs_gradient(nb::handle tensor) {
  const Torch& torch = *loaded_torch();
  return nb::cast<bool>(tensor.attr(torch.requires_grad)) &&
         nb::cast<bool>(torch.is_grad_enabled());
}

nb::object capsule_of(nb::handle tensor, std::string_view name, std::string_view wanted) {
  const Torch& torch = *loaded_torch();
  if (needs_gradient(tensor)) {
    throw Error("{0} requires a gradient, and a plan computes none; pass {0}.detach()", name);
  }
  if (nb::cast<bool>(tensor.attr(torch.is_neg)())) {
    throw Error("{0} is negated lazily; pass {0}.resolve_neg()", name);
  }
  try {
    return torch.to_dlpack(tensor);
  } catch (const nb::python_error& refusal) {
    const std::string reason = nb::str(refusal.value()).c_str();
    throw nb::type_error(fmt::format("{} must be {}, but torch cannot share this one: {}", name,
                                     wanted, reason.substr(0, reason.find('\n')))
                             .c_str());
  }
}

/// nanobind adds DLPack's byte offset, fills in absent strides, and refuses a read-only array
/// unless told `ro`. It names no stream to the producer.
template <typename... Constraints>
Tensor import_as(nb::handle object, std::string_view name, std::string_view wanted) {
  const nb::object source =
      is_torch_tensor(object) ? capsule_of(object, name, wanted) : nb::borrow(object);
  auto array = std::make_shared<nb::ndarray<Constraints...>>();
  if (object.is_none() || !nb::try_cast(source, *array, /*convert=*/false)) {
    refuse_type(object, name, wanted);
  }
  const int place = array->device_type();
  const bool on_gpu = place == nb::device::cuda::value;
  if (!on_gpu && place != nb::device::cpu::value && place != nb::device::cuda_host::value) {
    refuse_type(object, name, "on the CPU or on a CUDA device");
  }
  const auto* type = std::ranges::find(kSharedTypes, array->dtype(), &SharedType::theirs);
  if (type == kSharedTypes.end()) {
    refuse_type(object, name, "of a real type, or of integers of 32 or 64 bits");
  }
  if (array->data() == nullptr && array->size() > 0) {
    throw Error("{} has no memory behind it; torch's fake tensors cannot be used", name);
  }
  return {.dtype = type->ours,
          .shape = {array->shape_ptr(), array->shape_ptr() + array->ndim()},
          .strides = {array->stride_ptr(), array->stride_ptr() + array->ndim()},
          .data = const_cast<void*>(static_cast<const void*>(array->data())),
          .owner = array,
          .device = on_gpu ? array->device_id() : kHost};
}

}  // namespace

Tensor copy_of(const Tensor& tensor) {
  Tensor copy = allocate_tensor(tensor.dtype, tensor.shape);
  const nb::gil_scoped_release release;
  copy_elements(tensor, copy);
  return copy;
}

bool is_torch_tensor(nb::handle array) {
  const Torch* torch = loaded_torch();
  return torch != nullptr &&
         PyObject_TypeCheck(array.ptr(), reinterpret_cast<PyTypeObject*>(torch->tensor_type.ptr()));
}

Tensor import_anywhere(nb::handle array, std::string_view name, Use use) {
  if (use == Use::Read)
    return import_as<nb::ro>(array, name, "a dense NumPy array or torch tensor");
  // So that autograd refuses a backward pass that needs what the tensor held before.
  if (is_torch_tensor(array)) loaded_torch()->increment_version(nb::make_tuple(array));
  return import_as<>(array, name, "a writable NumPy array or torch tensor");
}

Tensor import_tensor(nb::handle array, std::string_view name) {
  Tensor tensor = import_anywhere(array, name);
  if (tensor.device != kHost)
    throw Error("{} must be on the CPU, not on cuda:{}", name, tensor.device);
  return tensor;
}

std::optional<Tensor> import_if_plain(nb::handle array) {
  const std::string_view type = Py_TYPE(array.ptr())->tp_name;
  if (is_torch_tensor(array) ? needs_gradient(array) : type != "numpy.ndarray") return {};
  try {
    Tensor tensor = import_anywhere(array, "");
    if (tensor.device == kHost) return tensor;
  } catch (const std::exception&) {  // The long way names the operand.
  }
  return {};
}

std::optional<std::string_view> torch_transformation() {
  const Torch& torch = *loaded_torch();
  if (nb::cast<bool>(torch.is_tracing())) return "torch.jit is tracing";
  if (nb::cast<bool>(torch.are_transforms_active())) return "torch.func is transforming";
  if (nb::cast<int>(torch.forward_ad.attr(torch.current_level)) >= 0) {
    return "forward-mode AD is following";
  }
  return {};
}

int torch_threads() { return nb::cast<int>(loaded_torch()->get_num_threads()); }

nb::object export_tensor(Tensor tensor, bool to_torch) {
  const auto* kept = new Tensor(std::move(tensor));
  const nb::capsule owner(kept, [](void* held) noexcept { delete static_cast<Tensor*>(held); });
  const std::vector<size_t> shape(kept->shape.begin(), kept->shape.end());
  const nb::ndarray<> array(
      kept->data, shape.size(), shape.data(), owner, /*strides=*/nullptr,
      std::ranges::find(kSharedTypes, kept->dtype, &SharedType::ours)->theirs());
  if (!to_torch && kept->dtype != DType::BF16) return nb::cast(nb::ndarray<nb::numpy>(array));
  if (loaded_torch() == nullptr) nb::module_::import_("torch");
  return loaded_torch()->from_dlpack(nb::cast(array));
}

}  // namespace sptune
