#include "host/data/input.hpp"

#include <bit>
#include <limits>

#include "host/runtime/host_access.hpp"
#include "host/runtime/values.hpp"
#include "kernels/cpu/dictionary.hpp"
#include "manyfit/errors.hpp"

namespace manyfit::host {
namespace {

static_assert(std::endian::native == std::endian::little);

/// Text with its first and last eight bytes at hand, which settle most comparisons.
class TextKey {
 public:
  /// `readable` bytes may be read from the start of `text`.
  TextKey(std::string_view text, std::size_t readable) : text_(text) {
    if (readable >= 8) {
      std::memcpy(&head_, text.data(), 8);
      if (text.size() < 8) head_ &= (std::uint64_t{1} << (8 * text.size())) - 1;
      if (text.size() > 8) std::memcpy(&tail_, text.data() + text.size() - 8, 8);
    } else {
      for (std::size_t i = 0; i < text.size(); ++i) head_ |= std::uint64_t{static_cast<std::uint8_t>(text[i])} << 8 * i;
    }
  }

  [[nodiscard]] std::string_view text() const { return text_; }
  [[nodiscard]] std::uint64_t hash() const {
    if (text_.size() > 16) return std::hash<std::string_view>{}(text_);
    return kernels::scramble(head_ ^ kernels::scramble(tail_ + text_.size()));
  }
  bool operator==(const TextKey& other) const {
    return head_ == other.head_ && tail_ == other.tail_ && text_.size() == other.text_.size() &&
           (text_.size() <= 16 || text_ == other.text_);
  }
  bool operator<(const TextKey& other) const {
    return head_ != other.head_ ? __builtin_bswap64(head_) < __builtin_bswap64(other.head_) : text_ < other.text_;
  }

 private:
  std::uint64_t head_ = 0;
  std::uint64_t tail_ = 0;
  std::string_view text_;
};

/// A value's sort key, and a row that has it.
struct RowKey : kernels::WordKey {
  Index row;
};

/// Categorical codes for the keys that `read` gives, and the distinct keys in order.
template <class Key, class Read>
std::pair<Input, std::vector<Key>> ranked(Index rows, int threads, const Read& read) {
  const auto codes = Values<std::int32_t>::uninitialised(rows);
  kernels::ThreadPool pool(threads);
  auto distinct = kernels::rank_keys<Key>(kernels::Slices(rows, pool), Index{1} << 30, read, codes.data());
  if (!distinct) throw InvalidArgument("A column of labels has over a billion distinct values, which is too many.");
  return {{{codes.data(), Type::kCategorical}, Memory::kHost, codes.owner}, std::move(*distinct)};
}

/// A copy of `column` as values of type T, with `missing` in its cleared rows.
template <class T>
Input filled(const Column& column, Type type, T missing) {
  const auto copy = Values<T>::uninitialised(column.size);
  kernels::visit_values(column.type, column.data, [&](const auto* values) {
    for (Index row = 0; row < column.size; ++row) {
      const auto value = static_cast<T>(+values[row * column.stride]);
      copy[row] = !is_valid(column, row) ? missing : column.type == Type::kBool && value != 0 ? T{1} : value;
    }
  });
  return {{copy.data(), type}, Memory::kHost, copy.owner};
}

}  // namespace

bool has_cleared_rows(const Column& column) {
  if (column.validity == nullptr) return false;
  for (Index row = 0; row < column.size;) {
    const Index bit = column.validity_offset + row;
    if (bit % 8 == 0 && column.validity[bit / 8] == 0xFF) {
      row += 8;
    } else if (!is_valid(column, row++)) {
      return true;
    }
  }
  return false;
}

Input input_of(const Column& column) {
  if (!has_cleared_rows(column)) return view_of(column);
  if (column.type == Type::kCategorical) return filled<std::int32_t>(column, Type::kCategorical, -1);
  if (column.type == Type::kFloat32) return filled(column, Type::kFloat32, std::numeric_limits<float>::quiet_NaN());
  return filled(column, Type::kFloat64, kernels::kNaN);
}

CodedText code_text(const Column& column, int threads) {
  const Index end = column.size > 0 ? column.text_offsets[column.size] : 0;
  auto [codes, distinct] = ranked<TextKey>(column.size, threads, [&](Index row) MF_INLINE -> std::optional<TextKey> {
    if (!is_valid(column, row)) return std::nullopt;
    return TextKey(text_at(column, row), end - column.text_offsets[row]);
  });
  CodedText coded{std::move(codes), {}};
  coded.labels.reserve(distinct.size());
  for (const TextKey& key : distinct) coded.labels.push_back(key.text());
  return coded;
}

CodedValues code_values(const Column& column, int threads) {
  const Input input = on_host(view_of(column), column.size);
  Column readable = column;
  readable.data = input.source.data;
  readable.type = input.source.type;
  readable.stride = input.source.stride;
  readable.memory = Memory::kHost;
  auto [codes, distinct] = ranked<RowKey>(column.size, threads, [&](Index row) MF_INLINE {
    return kernels::visit_values(readable.type, readable.data, [&](const auto* values) -> std::optional<RowKey> {
      const auto value = values[row * readable.stride];
      if (!is_valid(readable, row) || kernels::is_nan(value)) return std::nullopt;
      return RowKey{{kernels::sort_key(value, readable.type)}, row};
    });
  });
  CodedValues coded{std::move(codes), {}};
  for (const RowKey& key : distinct) coded.labels.push_back(readable.string(key.row).value_or(""));
  return coded;
}

}  // namespace manyfit::host
