#include "host/formula/graph.hpp"

#include <algorithm>
#include <bit>
#include <utility>

namespace manyfit::host {

/// Writes a tape. Registers act as a small cache of steps: one that was pushed out is computed again when needed.
class Graph::Emitter {
 public:
  Emitter(const Graph& graph, std::span<const Id> outputs, std::span<const Id> required)
      : graph_(graph), states_(graph.steps_.size()) {
    for (const Id id : outputs) ++states_[id].uses;
    for (const Id id : required) states_[id].to_require = true;
    for (Id id = static_cast<Id>(states_.size()) - 1; id >= 0; --id) {
      if (states_[id].uses == 0 && !states_[id].to_require) continue;
      for (const Id operand : graph.steps_[id].operands) {
        if (operand != kNone) ++states_[operand].uses;
      }
    }
    for (const Id id : outputs) {
      compute(id);
      program_.tape.push_back({.op = Op::kStore, .target = static_cast<int>(program_.copies.size()), .left = use(id)});
      const bool copy = graph.is_load(id) && graph.inputs_[graph.steps_[id].input].source.type != Type::kCategorical;
      program_.copies.push_back(copy ? states_[id].input : -1);
    }
    for (const Id id : required) {
      if (!states_[id].to_require) continue;
      compute(id);
      use(id);
    }
    program_.registers = std::ssize(registers_);
  }

  Program program() && { return std::move(program_); }

 private:
  /// Registers take shared memory on a GPU. There are more only where one expression holds more values at once.
  static constexpr Index kCachedSteps = 8;

  struct State {
    int uses = 0;
    int held_in = -1;
    int input = -1;
    bool to_require = false;
  };
  struct Register {
    Id step = kNone;
    int pins = 0;
    std::size_t last_used = 0;
  };

  /// Leaves `root` pinned in a register. Keeps its own stack, because a long sum is a deep graph.
  void compute(Id root) {
    std::vector<std::pair<Id, bool>> pending{{root, false}};
    while (!pending.empty()) {
      const auto [id, operands_ready] = pending.back();
      pending.pop_back();
      if (operands_ready) emit(id);
      if (states_[id].held_in >= 0) {
        ++registers_[states_[id].held_in].pins;
        continue;
      }
      pending.emplace_back(id, true);
      const auto& operands = graph_.steps_[id].operands;
      for (auto operand = operands.rbegin(); operand != operands.rend(); ++operand) {
        if (*operand != kNone) pending.emplace_back(*operand, false);
      }
    }
  }

  /// Unpins a computed step, and returns its register.
  int use(Id id) {
    State& state = states_[id];
    --state.uses;
    --registers_[state.held_in].pins;
    registers_[state.held_in].last_used = program_.tape.size();
    return state.held_in;
  }

  void emit(Id id) {
    const Step& step = graph_.steps_[id];
    State& state = states_[id];
    kernels::Instruction instruction{.op = step.op, .constant = step.constant};
    if (step.op == Op::kLoad) {
      if (state.input < 0) {
        state.input = static_cast<int>(program_.inputs.size());
        program_.inputs.push_back(graph_.inputs_[step.input]);
      }
      instruction.left = state.input;
    } else if (step.op != Op::kConstant) {
      instruction.left = use(step.operands[0]);
      instruction.right = step.operands[1] != kNone ? use(step.operands[1]) : instruction.left;
      instruction.third = step.operands[2] != kNone ? use(step.operands[2]) : instruction.left;
    }
    instruction.target = state.held_in = claim_register(id);
    program_.tape.push_back(instruction);
    if (std::exchange(state.to_require, false)) program_.tape.push_back({.op = Op::kRequire, .left = state.held_in});
  }

  /// Takes a register whose step is spent, else a new one while there are few, else the one idle for longest.
  int claim_register(Id id) {
    const auto worth = [&](const Register& r) { return std::tuple(r.pins > 0, states_[r.step].uses > 0, r.last_used); };
    auto chosen = std::ranges::min_element(registers_, {}, worth);
    if (chosen == registers_.end() || chosen->pins > 0 ||
        (states_[chosen->step].uses > 0 && std::ssize(registers_) < kCachedSteps)) {
      chosen = registers_.emplace(registers_.end());
    } else {
      states_[chosen->step].held_in = -1;
    }
    chosen->step = id;
    return static_cast<int>(chosen - registers_.begin());
  }

  const Graph& graph_;
  std::vector<State> states_;
  std::vector<Register> registers_;
  Program program_;
};

Graph::Id Graph::intern(Step step) {
  const auto [entry, added] = known_.try_emplace({step.op, step.operands, std::bit_cast<std::uint64_t>(step.constant)},
                                                 static_cast<Id>(steps_.size()));
  if (added) {
    for (const Id operand : step.operands) {
      step.reads_data |= operand != kNone && reads_data(operand);
      step.reads_float32 |= operand != kNone && reads_float32(operand);
    }
    steps_.push_back(step);
  }
  return entry->second;
}

Graph::Id Graph::load(Input input) {
  steps_.push_back({.op = Op::kLoad,
                    .input = static_cast<int>(inputs_.size()),
                    .reads_data = true,
                    .reads_float32 = input.source.type == Type::kFloat32});
  inputs_.push_back(std::move(input));
  return static_cast<Id>(steps_.size()) - 1;
}

Graph::Id Graph::constant(double value) { return intern({.constant = value}); }

Graph::Id Graph::apply(Op op, Id left, Id right, Id third) {
  const std::optional<double> a = constant_value(left);
  const std::optional<double> b = right != kNone ? constant_value(right) : std::nullopt;
  if (a && b) {
    if (op == Op::kAdd) return constant(*a + *b);
    if (op == Op::kSubtract) return constant(*a - *b);
    if (op == Op::kMultiply) return constant(*a * *b);
    if (op == Op::kDivide) return constant(*a / *b);
  }
  return intern({op, {left, right, third}});
}

Graph::Id Graph::is(Id value, double level) { return intern({Op::kIs, {value, kNone, kNone}, level}); }

Graph::Id Graph::power(Id base, Id exponent) {
  // Beyond this, a multiplication for each degree costs more than pow does.
  constexpr double kLargestWhole = 64;
  const double n = constant_value(exponent).value_or(0);
  if (const std::optional<double> fixed = constant_value(base); fixed && n != 0) return constant(std::pow(*fixed, n));
  if (n == 2) return apply(Op::kMultiply, base, base);
  if (n == 0.5) return apply(Op::kSqrt, base);
  if (n != 0 && n == std::floor(n) && std::abs(n) <= kLargestWhole) {
    return intern({Op::kWholePower, {base, kNone, kNone}, n});
  }
  return apply(Op::kPower, base, exponent);
}

std::optional<double> Graph::constant_value(Id id) const {
  return steps_[id].op == Op::kConstant ? std::optional(steps_[id].constant) : std::nullopt;
}

Program Graph::compile(std::span<const Id> outputs, std::span<const Id> required) const {
  return Emitter(*this, outputs, required).program();
}

}  // namespace manyfit::host
