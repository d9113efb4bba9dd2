#pragma once

#include <cstring>

#include "kernels/common/scalar.hpp"
#include "manyfit/types.hpp"

namespace manyfit::kernels {

/// An input column as kernels read it: any Type but kText, with no validity bitmap.
struct Source {
  const void* data = nullptr;
  Type type = Type::kFloat64;
  Index stride = 1;
  /// For a stack of matrices: after every `run` rows the next starts `run_stride` values after the last start.
  Index run = 0;
  Index run_stride = 0;

  [[nodiscard]] MF_FN Index position(Index row) const {
    return run == 0 ? row * stride : row / run * run_stride + row % run * stride;
  }
};

/// Calls `body` with `data` as a pointer to the C++ type that stores `type`.
template <class Body>
MF_FN auto visit_values(Type type, const void* data, Body body) {
  switch (type) {
    case Type::kFloat64:
      return body(static_cast<const double*>(data));
    case Type::kFloat32:
      return body(static_cast<const float*>(data));
    case Type::kInt8:
      return body(static_cast<const std::int8_t*>(data));
    case Type::kInt16:
      return body(static_cast<const std::int16_t*>(data));
    case Type::kInt32:
    case Type::kDate:
    case Type::kCategorical:
      return body(static_cast<const std::int32_t*>(data));
    case Type::kInt64:
    case Type::kTimestamp:
      return body(static_cast<const std::int64_t*>(data));
    case Type::kUInt16:
      return body(static_cast<const std::uint16_t*>(data));
    case Type::kUInt32:
      return body(static_cast<const std::uint32_t*>(data));
    case Type::kUInt64:
      return body(static_cast<const std::uint64_t*>(data));
    default:
      return body(static_cast<const std::uint8_t*>(data));
  }
}

MF_FN Index value_bytes(Type type) {
  return visit_values(type, nullptr, [](const auto* values) { return Index{sizeof *values}; });
}

/// An integer that sorts as `value` does. Missing values are equal and sort last, and so are both zeros equal.
template <class T>
MF_FN std::uint64_t sort_key(T value, Type type) {
  constexpr std::uint64_t kSign = std::uint64_t{1} << 63U;
  if constexpr (std::is_floating_point_v<T>) {
    const double number = static_cast<double>(value) + 0.0;
    if (is_nan(number)) return ~std::uint64_t{0};
    std::uint64_t bits = 0;
    std::memcpy(&bits, &number, sizeof bits);
    return (bits & kSign) != 0 ? ~bits : bits | kSign;
  } else if constexpr (std::is_signed_v<T>) {
    if (type == Type::kCategorical && value < 0) return ~std::uint64_t{0};
    return static_cast<std::uint64_t>(static_cast<std::int64_t>(value)) ^ kSign;
  } else {
    return type == Type::kBool ? std::uint64_t{value != 0} : std::uint64_t{value};
  }
}

}  // namespace manyfit::kernels
