#pragma once

#include <memory>
#include <string_view>
#include <vector>

#include "kernels/common/source.hpp"
#include "manyfit/table.hpp"

namespace manyfit::host {

using kernels::Index;

/// A column in the form that kernels read, wherever it lives.
struct Input {
  kernels::Source source;
  Memory memory = Memory::kHost;
  /// Set where the values are a converted copy.
  std::shared_ptr<const void> owner = nullptr;
};

/// A view of the values of `column`, which is not text, without regard to its validity bitmap.
inline Input view_of(const Column& column) {
  return {{column.data, column.type, column.stride}, column.memory, column.owner};
}

/// Whether the validity bitmap, if any, has `row` as present.
inline bool is_valid(const Column& column, Index row) {
  const Index bit = column.validity_offset + row;
  return column.validity == nullptr || ((column.validity[bit / 8] >> (bit % 8)) & 1) != 0;
}

/// Whether the validity bitmap clears any row.
bool has_cleared_rows(const Column& column);

/// `column`, which is not text, with NaN or a negative code in each missing row. Copies only if rows are cleared.
Input input_of(const Column& column);

/// The bytes of one row of a text column.
inline std::string_view text_at(const Column& column, Index row) {
  return {static_cast<const char*>(column.data) + column.text_offsets[row],
          static_cast<std::size_t>(column.text_offsets[row + 1] - column.text_offsets[row])};
}

struct CodedText {
  /// Categorical: positions in `labels`.
  Input codes;
  /// The distinct values in byte order. They view the column.
  std::vector<std::string_view> labels;
};

CodedText code_text(const Column& column, int threads);

struct CodedValues {
  Input codes;
  /// Column::string of the distinct values, in their order.
  std::vector<std::string> labels;
};

/// The same for any other column, without rounding its values to doubles.
CodedValues code_values(const Column& column, int threads);

}  // namespace manyfit::host
