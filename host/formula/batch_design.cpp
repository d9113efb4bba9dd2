#include "host/data/weights.hpp"
#include "host/data/wording.hpp"
#include "host/formula/design.hpp"
#include "manyfit/errors.hpp"

namespace manyfit::host {
namespace {

/// Rows of all problems together.
Index checked_rows(const Batch& batch) {
  const std::string shape = std::to_string(batch.problems) + " problems, " + std::to_string(batch.rows) + " rows and " +
                            std::to_string(batch.columns) + " columns";
  if (batch.problems < 0 || batch.rows < 0 || batch.columns < 1) {
    throw InvalidArgument("The batch has " + shape + ". It needs at least one column, and no negative size.");
  }
  const Index stacked = batch.offsets != nullptr ? 1 : batch.problems;
  const double values =
      static_cast<double>(stacked) * static_cast<double>(batch.rows) * static_cast<double>(batch.columns);
  if (values > 0x1p60 || batch.columns > kMostColumns) {
    throw InvalidArgument("The batch has " + shape + ", which is too large. The limit is " +
                          std::to_string(kMostColumns) + " columns and 2^60 values.");
  }
  return stacked * batch.rows;
}

void check_array(const Array& array, const std::string& name, Index rows, bool floats_only) {
  if (array.type > (floats_only ? Type::kFloat32 : Type::kBool)) {
    throw InvalidArgument("The batch's " + name + " is " + type_name(array.type) + ". Convert it to float64.");
  }
  if (array.data == nullptr && rows > 0) throw InvalidArgument("The batch's " + name + " is a null pointer.");
  if (reinterpret_cast<std::uintptr_t>(array.data) % kernels::value_bytes(array.type) != 0) {
    throw InvalidArgument("The batch's " + name + " is not aligned for " + type_name(array.type) +
                          " values. Pass a copy.");
  }
}

/// One column of `array`, through all problems.
Input column_of(const Batch& batch, const Array& array, Index column) {
  kernels::Source source{array.data, array.type, array.row_stride};
  if (array.data != nullptr) {
    source.data =
        static_cast<const char*>(array.data) + column * array.column_stride * kernels::value_bytes(array.type);
  }
  if (batch.offsets == nullptr && batch.problems > 1) {
    if (batch.rows == 1) {
      source.stride = array.problem_stride;
    } else if (array.problem_stride != batch.rows * array.row_stride) {
      source.run = batch.rows;
      source.run_stride = array.problem_stride;
    }
  }
  return {source, batch.memory};
}

/// Makes `input` the next output, and returns its number.
int copy_through(Program& program, Input input) {
  const auto number = static_cast<int>(program.inputs.size());
  program.inputs.push_back(std::move(input));
  program.copies.push_back(number);
  program.tape.push_back({.op = kernels::Op::kLoad, .left = number});
  program.tape.push_back({.op = kernels::Op::kRequire});
  program.tape.push_back({.op = kernels::Op::kStore, .target = number});
  return number;
}

}  // namespace

Design design_of(const Batch& batch) {
  Design design;
  design.rows = checked_rows(batch);
  design.intercept = kernels::Intercept::kConstantColumn;
  design.program.registers = 1;
  check_array(batch.x, "x", design.rows, true);
  check_array(batch.y, "y", design.rows, true);
  for (int column = 0; column < batch.columns; ++column) {
    const std::string name = 'x' + std::to_string(column);
    copy_through(design.program, column_of(batch, batch.x, column));
    design.coefficients.push_back({name, batch.x.type == Type::kFloat32, true});
    design.terms.push_back({name, column, 1, {column}});
    design.variables.push_back(name);
  }
  copy_through(design.program, column_of(batch, batch.y, 0));

  const auto add_weights = [&](const Array& array, const std::string& name, Weighting kind) {
    if (array.data == nullptr) return -1;
    check_array(array, name, design.rows, false);
    Input input = column_of(batch, array, 0);
    check_weights(input, design.rows, kind, "The batch's " + name + " array");
    return copy_through(design.program, std::move(input));
  };
  design.weights = add_weights(batch.weights, "weights", Weighting::kPrecision);
  design.frequency = add_weights(batch.frequency, "frequency", Weighting::kFrequency);
  return design;
}

}  // namespace manyfit::host
