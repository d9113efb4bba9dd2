#pragma once

#include <cstdint>
#include <type_traits>

namespace manyfit {

/// Where an array lives. Device memory belongs to the calling thread's current CUDA device.
enum class Memory : std::uint8_t { kHost, kDevice };

/// How the values of a column are stored.
enum class Type : std::uint8_t {
  kFloat64,
  kFloat32,
  kInt8,
  kInt16,
  kInt32,
  kInt64,
  kUInt8,
  kUInt16,
  kUInt32,
  kUInt64,
  kBool,         ///< One byte a value.
  kDate,         ///< int32 days since 1970-01-01.
  kTimestamp,    ///< int64 ticks since 1970-01-01 UTC; see Column::ticks_per_second.
  kText,         ///< UTF-8 bytes, delimited by Column::text_offsets.
  kCategorical,  ///< int32 positions in Column::labels; negative means missing.
};

/// The Type that stores the arithmetic type `T`.
template <class T>
  requires(std::is_arithmetic_v<T> && sizeof(T) <= 8)
constexpr Type type_of() {
  if constexpr (std::is_same_v<T, bool>) {
    return Type::kBool;
  } else if constexpr (std::is_floating_point_v<T>) {
    return sizeof(T) == 8 ? Type::kFloat64 : Type::kFloat32;
  } else {
    constexpr int kStep = int{sizeof(T) >= 2} + int{sizeof(T) >= 4} + int{sizeof(T) >= 8};
    return static_cast<Type>(static_cast<int>(std::is_signed_v<T> ? Type::kInt8 : Type::kUInt8) + kStep);
  }
}

/// What became of one problem. Zero is no status, so that unwritten memory never looks like a fit.
enum class Status : std::uint8_t {
  kOk = 1,
  kRankDeficient,    ///< Some coefficients cannot be estimated; the others stand.
  kEmpty,            ///< No complete row of positive weight.
  kNonFinite,        ///< A value is infinite.
  kNotConverged,     ///< The iteration reached its limit.
  kSeparated,        ///< The predictors separate the response, so the estimates diverge.
  kInvalidResponse,  ///< A response lies outside the estimator's range.
};

}  // namespace manyfit
