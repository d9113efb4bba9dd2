#pragma once

#include "kernels/common/source.hpp"
#include "kernels/common/team.hpp"

namespace manyfit::kernels {

/// Operations on registers, with R's semantics: NaN is a missing value, and truth is 1 or 0.
enum class Op : std::uint8_t {
  kLoad,      ///< target = source number `left`
  kConstant,  ///< target = `constant`
  kRequire,   ///< The row is incomplete if register `left` is NaN.
  kStore,     ///< output number `target` = register `left`
  kAdd,       ///< target = left + right, and so on
  kMultiply,
};

struct Instruction {
  Op op = Op::kConstant;
  std::int32_t target = 0;
  std::int32_t left = 0;
  std::int32_t right = 0;
  double constant = 0;
};

/// Runs a tape over rows: gathers and converts the inputs, and computes design columns from them.
/// An item is kRows rows.
struct Evaluate {
  static constexpr Shape kShape = Shape::kRows;
  static constexpr Index kRows = 1024;

  const Instruction* tape = nullptr;
  Index length = 0;
  Index registers = 0;
  const Source* sources = nullptr;
  /// Output row i comes from input row `first + i` or, with a `list`, from `list[i]`.
  Index first = 0;
  const Index* list = nullptr;
  Index rows = 0;
  /// One contiguous column for each output. Null entries are skipped.
  double* const* outputs = nullptr;
  /// Optional: set to 1 for a row that passes every kRequire, else to 0.
  Flag* complete = nullptr;

  [[nodiscard]] MF_FN Items items() const { return {ceil_div(rows, kRows)}; }
  [[nodiscard]] MF_FN static Index parts() { return 1; }
  [[nodiscard]] MF_FN Index scratch() const { return (registers + 1) * kTileRows; }

  template <class Team, class Scratch>
  MF_FN void operator()(const Team& team, Index item, Index /*part*/, Scratch scratch) const {
    const auto missing = scratch + registers * kTileRows;
    const Index end = lesser(rows, (item + 1) * kRows);
    for (Index begin = item * kRows; begin < end; begin += kTileRows) {
      const Index count = lesser(Index{kTileRows}, end - begin);
      team.across(0, count, [&](auto at) { at.store(missing, 0.0); });
      for (Index step = 0; step < length; ++step) execute(team, tape[step], begin, count, scratch, missing);
      if (complete != nullptr) team.each(0, count, [&](Index i) { complete[begin + i] = Flag{missing[i] == 0}; });
    }
  }

 private:
  template <class Team, class Scratch>
  MF_FN void load(const Team& team, const Source source, Index begin, Index count, Scratch target) const {
    visit_values(source.type, source.data, [&](const auto* values) {
      if (list != nullptr) {
        team.each(0, count, [&](Index i) { target[i] = static_cast<double>(values[source.position(list[begin + i])]); });
      } else if (source.run == 0 && source.stride == 1) {
        team.each(0, count, [&](Index i) { target[i] = static_cast<double>(values[first + begin + i]); });
      } else {
        team.each(0, count, [&](Index i) { target[i] = static_cast<double>(values[source.position(first + begin + i)]); });
      }
    });
    if (source.type == Type::kCategorical) {
      team.across(0, count, [&](auto at) { at.store(target, select(at.load(target) < 0.0, kNaN, at.load(target))); });
    } else if (source.type == Type::kBool) {
      team.across(0, count, [&](auto at) { at.store(target, min(at.load(target), 1.0)); });
    }
  }

  template <class Team, class Scratch>
  MF_FN void execute(const Team& team, const Instruction step, Index begin, Index count, Scratch scratch,
                     Scratch missing) const {
    const auto reg = [&](Index number) { return scratch + number * kTileRows; };
    const auto binary = [&](auto operation) {
      team.across(0, count, [&](auto at) {
        at.store(reg(step.target), operation(at.load(reg(step.left)), at.load(reg(step.right))));
      });
    };
    switch (step.op) {
      case Op::kLoad:
        return load(team, sources[step.left], begin, count, reg(step.target));
      case Op::kConstant:
        return team.across(0, count, [&](auto at) { at.store(reg(step.target), step.constant); });
      case Op::kRequire:
        return team.across(0, count, [&](auto at) {
          at.store(missing, select(is_nan(at.load(reg(step.left))), 1.0, at.load(missing)));
        });
      case Op::kStore:
        if (double* output = outputs[step.target]) {
          team.across(0, count, [&](auto at) { at.store(output + begin, at.load(reg(step.left))); });
        }
        return;
      case Op::kAdd:
        return binary([](auto a, auto b) { return a + b; });
      case Op::kMultiply:
        return binary([](auto a, auto b) { return a * b; });
    }
  }
};

}  // namespace manyfit::kernels
