#pragma once

#include <cstdint>
#include <span>

#include "manyfit/types.hpp"

namespace manyfit {

enum class Order : std::uint8_t { kRowMajor, kColumnMajor };

/// Borrowed numbers. Strides count values; those that have no meaning for an array are ignored.
struct Array {
  const void* data = nullptr;
  Type type = Type::kFloat64;
  std::int64_t row_stride = 1;
  std::int64_t column_stride = 0;
  std::int64_t problem_stride = 0;
};

/// Many regressions as plain matrices, float32 or float64. A row that holds NaN is dropped and counted.
struct Batch {
  Array x = {};
  Array y = {};
  /// Optional precision weights and row counts, laid out by their own strides.
  Array weights = {};
  Array frequency = {};
  std::int64_t problems = 0;
  /// Rows of each problem or, with `offsets`, of the one tall matrix.
  std::int64_t rows = 0;
  std::int64_t columns = 0;
  /// Optional: problem i is rows [offsets[i], offsets[i + 1]). They run from 0 to `rows` and never decrease.
  const std::int64_t* offsets = nullptr;
  Memory memory = Memory::kHost;
  Memory offsets_memory = Memory::kHost;

  /// `problems` matrices of `rows` x `columns`, one after another, each in the given order.
  template <class T>
  [[nodiscard]] static Batch stacked(const T* x, const T* y, std::int64_t problems, std::int64_t rows,
                                     std::int64_t columns, Order order = Order::kRowMajor) {
    const bool by_row = order == Order::kRowMajor;
    return {.x = {x, type_of<T>(), by_row ? columns : 1, by_row ? 1 : rows, rows * columns},
            .y = {y, type_of<T>(), 1, 0, rows},
            .problems = problems,
            .rows = rows,
            .columns = columns};
  }

  /// One tall matrix, cut into problems at `offsets`, which are in host memory.
  template <class T>
  [[nodiscard]] static Batch ragged(const T* x, const T* y, std::span<const std::int64_t> offsets, std::int64_t columns,
                                    Order order = Order::kRowMajor) {
    Batch batch = stacked(x, y, 0, offsets.empty() ? 0 : offsets.back(), columns, order);
    batch.problems = offsets.empty() ? 0 : static_cast<std::int64_t>(offsets.size()) - 1;
    batch.offsets = offsets.data();
    return batch;
  }
};

}  // namespace manyfit
