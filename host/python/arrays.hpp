#pragma once

#include <nanobind/nanobind.h>
#include <nanobind/ndarray.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <tuple>
#include <utility>
#include <vector>

#include "manyfit/manyfit.hpp"

// NumPy arrays as columns and batches, and results as NumPy arrays. Nothing here copies values.
namespace manyfit::python {

namespace nb = nanobind;

using AnyArray = nb::ndarray<nb::ro, nb::device::cpu>;
using Vector = nb::ndarray<nb::ro, nb::ndim<1>, nb::device::cpu>;
template <class T>
using Contiguous = nb::ndarray<const T, nb::ndim<1>, nb::c_contig, nb::device::cpu>;

template <class... Ts>
Type type_among(nb::dlpack::dtype dtype) {
  for (const auto& [known, type] : {std::pair{nb::dtype<Ts>(), type_of<Ts>()}...}) {
    if (known == dtype) return type;
  }
  throw InvalidArgument("The array's element type is not supported.");
}

/// Keeps Python objects alive for as long as a column refers to their memory.
template <class... Arrays>
std::shared_ptr<const void> holding(const Arrays&... arrays) {
  return std::make_shared<const std::tuple<Arrays...>>(arrays...);
}

inline Column number_column(const Vector& values) {
  return {.type = type_among<double, float, std::int8_t, std::int16_t, std::int32_t, std::int64_t, std::uint8_t,
                             std::uint16_t, std::uint32_t, std::uint64_t, bool>(values.dtype()),
          .data = values.data(),
          .size = static_cast<std::int64_t>(values.size()),
          .stride = values.size() > 1 ? values.stride(0) : 1,
          .owner = holding(values)};
}

inline Column date_column(const Contiguous<std::int32_t>& days) {
  Column column = number_column(Vector(days));
  column.type = Type::kDate;
  return column;
}

inline Column timestamp_column(const Contiguous<std::int64_t>& ticks, std::int64_t ticks_per_second) {
  Column column = number_column(Vector(ticks));
  column.type = Type::kTimestamp;
  column.ticks_per_second = ticks_per_second;
  return column;
}

inline Column categorical_column(const Contiguous<std::int32_t>& codes, std::vector<std::string> labels) {
  Column column = Column::categorical({codes.data(), codes.size()}, std::move(labels));
  column.owner = holding(codes);
  return column;
}

inline Column text_column(const Contiguous<std::uint8_t>& bytes, const Contiguous<std::int64_t>& offsets) {
  return {.type = Type::kText,
          .data = bytes.data(),
          .size = static_cast<std::int64_t>(offsets.size()) - 1,
          .text_offsets = offsets.data(),
          .owner = holding(bytes, offsets)};
}

inline Column with_validity(Column column, const Contiguous<std::uint8_t>& bits, std::int64_t offset) {
  column.validity = bits.data();
  column.validity_offset = offset;
  column.owner = holding(column.owner, bits);
  return column;
}

struct OwnedBatch {
  Batch batch;
  std::shared_ptr<const void> owner;
};

/// `x` is (problems, rows, columns) and the others (problems, rows), with one problem if there are `offsets`.
/// The package has checked the shapes.
inline OwnedBatch batch_of(const AnyArray& x, const AnyArray& y, const std::optional<AnyArray>& weights,
                           const std::optional<AnyArray>& frequency,
                           const std::optional<Contiguous<std::int64_t>>& offsets) {
  const auto view = [](const std::optional<AnyArray>& array) -> Array {
    if (!array) return {};
    return {.data = array->data(),
            .type = type_among<double, float>(array->dtype()),
            .row_stride = array->stride(1),
            .column_stride = array->ndim() == 3 ? array->stride(2) : 0,
            .problem_stride = array->stride(0)};
  };
  return {{.x = view(x),
           .y = view(y),
           .weights = view(weights),
           .frequency = view(frequency),
           .problems = static_cast<std::int64_t>(offsets ? offsets->size() - 1 : x.shape(0)),
           .rows = static_cast<std::int64_t>(x.shape(1)),
           .columns = static_cast<std::int64_t>(x.shape(2)),
           .offsets = offsets ? offsets->data() : nullptr},
          holding(x, y, weights, frequency, offsets)};
}

/// A read-only view of part of `owner`.
template <class T>
auto view_of(std::span<const T> values, nb::handle owner) {
  return nb::ndarray<nb::numpy, const T, nb::ndim<1>>(values.data(), {values.size()}, owner);
}

/// The name, values and labels (or None) of each column of a result table. The arrays are writable, as users expect of
/// a frame's columns.
inline nb::list columns_of(Table table) {
  auto* held = new Table(std::move(table));
  const nb::capsule owner(held, [](void* pointer) noexcept { delete static_cast<Table*>(pointer); });
  nb::list columns;
  for (std::size_t i = 0; i < held->names().size(); ++i) {
    const Column& column = held->columns()[i];
    const auto dtype = column.type == Type::kFloat64 ? nb::dtype<double>()
                       : column.type == Type::kInt64 ? nb::dtype<std::int64_t>()
                                                     : nb::dtype<std::int32_t>();
    nb::ndarray<nb::numpy> values(const_cast<void*>(column.data), {static_cast<std::size_t>(column.size)}, owner, {},
                                  dtype);
    const nb::object labels = column.labels ? nb::object(nb::tuple(nb::cast(*column.labels))) : nb::none();
    columns.append(nb::make_tuple(held->names()[i], values, labels));
  }
  return columns;
}

}  // namespace manyfit::python
