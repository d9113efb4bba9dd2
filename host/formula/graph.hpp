#pragma once

#include <array>
#include <map>
#include <optional>
#include <span>
#include <tuple>
#include <vector>

#include "host/formula/design.hpp"

namespace manyfit::host {

using kernels::Op;

/// Row-wise arithmetic before it is given registers. Equal computations are one step.
class Graph {
 public:
  /// A step's number.
  using Id = int;
  static constexpr Id kNone = -1;

  Id load(Input input);
  Id constant(double value);
  Id apply(Op op, Id left, Id right = kNone, Id third = kNone);
  /// 1 where `value` equals `level`, else 0.
  Id is(Id value, double level);
  Id power(Id base, Id exponent);

  [[nodiscard]] std::optional<double> constant_value(Id id) const;
  [[nodiscard]] bool is_load(Id id) const { return steps_[id].op == Op::kLoad; }
  [[nodiscard]] bool reads_data(Id id) const { return steps_[id].reads_data; }
  [[nodiscard]] bool reads_float32(Id id) const { return steps_[id].reads_float32; }

  /// A program that stores `outputs` and requires each of `required`. It has only the inputs that those read.
  [[nodiscard]] Program compile(std::span<const Id> outputs, std::span<const Id> required) const;

 private:
  struct Step {
    Op op = Op::kConstant;
    std::array<Id, 3> operands = {kNone, kNone, kNone};
    double constant = 0;
    int input = -1;
    bool reads_data = false;
    bool reads_float32 = false;
  };
  class Emitter;

  Id intern(Step step);

  std::vector<Step> steps_;
  std::vector<Input> inputs_;
  std::map<std::tuple<Op, std::array<Id, 3>, std::uint64_t>, Id> known_;
};

}  // namespace manyfit::host
