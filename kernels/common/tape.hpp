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

  // These have a vector form.
  kAdd,  ///< target = left + right, and so on
  kSubtract,
  kMultiply,
  kDivide,
  kWholePower,  ///< left to the power `constant`, a small whole number other than 0
  kIs,          ///< left == `constant`
  kEqual,
  kLess,
  kAnd,
  kIfElse,  ///< left ? right : third
  kIsMissing,
  kMin,
  kMax,
  kAbs,
  kSqrt,
  kExp,
  kLog,

  // These go value by value.
  kPower,
  kModulo,
  kQuotient,
  kRound,  ///< left, to the nearest multiple of 1 / right
  kFloor,
  kCeiling,
  kTrunc,
  kSign,
  kLog2,
  kLog10,
  kLog1p,
  kExpm1,
  kSin,
  kCos,
  kTan,
  kAsin,
  kAcos,
  kAtan,
  kAtan2,
  kSinh,
  kCosh,
  kTanh,
  kAsinh,
  kAcosh,
  kAtanh,
};

/// `target` may be an operand's register. Operands that an operation lacks name a register all the same.
struct Instruction {
  Op op = Op::kConstant;
  std::int32_t target = 0;
  std::int32_t left = 0;
  std::int32_t right = 0;
  std::int32_t third = 0;
  double constant = 0;
};

/// 1 where `holds`, else 0, but missing where `a` or `b` is.
template <class Mask, class Value>
MF_FN Value truth(const Mask& holds, const Value& a, const Value& b) {
  return select(is_nan(a), a, select(is_nan(b), b, select(holds, Value(1.0), Value(0.0))));
}

/// Carries twice the digits and rounds once, so that the powers in a polynomial are as exact as doubles can be.
template <class Value>
MF_FN Value whole_power(const Value& base, int exponent) {
  Wide<Value> power{base, Value(0.0)};
  for (int left = exponent < 0 ? -exponent : exponent; left > 1; --left) power = power * base;
  Value rough = power.high;
  Value correction = power.low;
  if (exponent < 0) {
    rough = 1.0 / power.high;
    correction = rough * (exact_fma(-rough, power.high, Value(1.0)) - rough * power.low);
  }
  return select(is_finite(correction), rough + correction, rough);
}

/// R's %%, which has the sign of `b` and is never -0.
MF_FN double modulo(double a, double b) {
  const double rest = ::fmod(a, b);
  return rest != 0 && (rest < 0) != (b < 0) ? rest + b : rest + 0.0;
}

/// R's %/%, which agrees with %% even where a / b rounds up to a whole number.
MF_FN double quotient(double a, double b) {
  const double ratio = a / b;
  if (!is_finite(ratio)) return ratio;
  if (abs(ratio) < 1) return a != 0 && (a < 0) != (b < 0) ? -1 : 0;
  const double whole = ::floor(ratio);
  return abs(ratio) < 0x1p52 ? whole + ::floor(exact_fma(-whole, b, a) / b) : ratio;
}

/// R's round: the nearer of the two candidates as doubles, and the even one of a tie.
MF_FN double round_scaled(double a, double scale) {
  if (scale == 1) return ::rint(a);
  if (!(abs(a * scale) < 1e15)) return a;
  const double steps = ::floor(a * scale);
  const double down = steps / scale;
  const double up = ::ceil(a * scale) / scale;
  return a - down < up - a || (a - down == up - a && ::floor(steps / 2) * 2 == steps) ? down : up;
}

MF_FN double apply_by_value(Op op, double a, double b) {
  switch (op) {
    case Op::kPower:
      return ::pow(a, b);
    case Op::kModulo:
      return modulo(a, b);
    case Op::kQuotient:
      return quotient(a, b);
    case Op::kRound:
      return round_scaled(a, b);
    case Op::kFloor:
      return ::floor(a);
    case Op::kCeiling:
      return ::ceil(a);
    case Op::kTrunc:
      return ::trunc(a);
    case Op::kSign:
      return a > 0 ? 1 : a < 0 ? -1 : a;
    case Op::kLog2:
      return ::log2(a);
    case Op::kLog10:
      return ::log10(a);
    case Op::kLog1p:
      return ::log1p(a);
    case Op::kExpm1:
      return ::expm1(a);
    case Op::kSin:
      return ::sin(a);
    case Op::kCos:
      return ::cos(a);
    case Op::kTan:
      return ::tan(a);
    case Op::kAsin:
      return ::asin(a);
    case Op::kAcos:
      return ::acos(a);
    case Op::kAtan:
      return ::atan(a);
    case Op::kAtan2:
      return ::atan2(a, b);
    case Op::kSinh:
      return ::sinh(a);
    case Op::kCosh:
      return ::cosh(a);
    case Op::kTanh:
      return ::tanh(a);
    case Op::kAsinh:
      return ::asinh(a);
    case Op::kAcosh:
      return ::acosh(a);
    case Op::kAtanh:
      return ::atanh(a);
    default:
      return kNaN;
  }
}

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
        team.each(0, count,
                  [&](Index i) { target[i] = static_cast<double>(values[source.position(list[begin + i])]); });
      } else if (source.run == 0 && source.stride == 1) {
        team.each(0, count, [&](Index i) { target[i] = static_cast<double>(values[first + begin + i]); });
      } else {
        team.each(0, count,
                  [&](Index i) { target[i] = static_cast<double>(values[source.position(first + begin + i)]); });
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
    const auto unary = [&](auto operation) {
      team.across(0, count, [&](auto at) { at.store(reg(step.target), operation(at.load(reg(step.left)))); });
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
      case Op::kSubtract:
        return binary([](auto a, auto b) { return a - b; });
      case Op::kMultiply:
        return binary([](auto a, auto b) { return a * b; });
      case Op::kDivide:
        return binary([](auto a, auto b) { return a / b; });
      case Op::kWholePower:
        return unary([&](auto a) { return whole_power(a, static_cast<int>(step.constant)); });
      case Op::kIs:
        return unary([&](auto a) { return truth(a == step.constant, a, a); });
      case Op::kEqual:
        return binary([](auto a, auto b) { return truth(a == b, a, b); });
      case Op::kLess:
        return binary([](auto a, auto b) { return truth(a < b, a, b); });
      case Op::kAnd:
        return binary(
            [](auto a, auto b) { return select((a == 0.0) | (b == 0.0), decltype(a)(0.0), truth(a != 0.0, a, b)); });
      case Op::kIfElse:
        return team.across(0, count, [&](auto at) {
          const auto test = at.load(reg(step.left));
          const auto chosen = select(test == 0.0, at.load(reg(step.third)), at.load(reg(step.right)));
          at.store(reg(step.target), select(is_nan(test), test, chosen));
        });
      case Op::kIsMissing:
        return unary([](auto a) { return select(is_nan(a), decltype(a)(1.0), decltype(a)(0.0)); });
      case Op::kMin:
        return binary([](auto a, auto b) { return select(is_nan(a), a, min(a, b)); });
      case Op::kMax:
        return binary([](auto a, auto b) { return select(is_nan(a), a, max(a, b)); });
      case Op::kAbs:
        return unary([](auto a) { return abs(a); });
      case Op::kSqrt:
        return unary([](auto a) { return sqrt(a); });
      case Op::kExp:
        return unary([](auto a) { return exp(a); });
      case Op::kLog:
        return unary([](auto a) { return log(a); });
      default:
        return team.each(0, count, [&](Index i) {
          reg(step.target)[i] = apply_by_value(step.op, reg(step.left)[i], reg(step.right)[i]);
        });
    }
  }
};

}  // namespace manyfit::kernels
