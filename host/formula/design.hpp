#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "host/data/input.hpp"
#include "kernels/common/rows.hpp"
#include "kernels/common/tape.hpp"
#include "manyfit/batch.hpp"

namespace manyfit::host {

/// The widest design. Its triangular factor alone takes 3.2 GB.
inline constexpr Index kMostColumns = 20'000;

/// A tape with what it reads and writes. Registers are reused, so their number does not grow with the outputs.
struct Program {
  std::vector<Input> inputs;
  std::vector<kernels::Instruction> tape;
  Index registers = 0;
  /// For each output, the input that it copies unchanged, or -1.
  std::vector<int> copies;
};

struct Coefficient {
  std::string name;
  /// Computed from float32 values.
  bool single_precision = false;
  /// A numeric column of the data as it stands, which a file may have rounded.
  bool from_data = false;
};

/// A term other than the intercept: coefficients [first, first + count).
struct Term {
  std::string name;
  Index first = 0;
  Index count = 0;
  /// Sorted numbers of the variables that it multiplies. A term is marginal to those that have all of its variables.
  std::vector<int> variables;
  /// Earlier terms that let its factors leave out their baselines. Without them it would have other columns.
  std::vector<Index> margins = {};
};

/// The baseline level of a factor that is coded by contrasts.
struct Baseline {
  /// The output that is 1 in rows at that level, else 0.
  int output = 0;
  /// The coefficients that lose their meaning in a problem without such a row.
  std::vector<Index> coefficients;
};

/// How to compute a job's design columns. Outputs [0, predictors()) are the coefficients' columns, less an implicit
/// intercept, and output predictors() is the response. The tape requires every variable, weight and frequency.
struct Design {
  Program program;
  Index rows = 0;
  kernels::Intercept intercept = kernels::Intercept::kNone;
  std::vector<Coefficient> coefficients;
  std::vector<Term> terms;
  /// The names of the variables that terms number.
  std::vector<std::string> variables;
  std::vector<Baseline> baselines;
  /// Outputs that copy an input, or -1.
  int weights = -1;
  int frequency = -1;

  [[nodiscard]] Index predictors() const {
    return std::ssize(coefficients) - Index{intercept == kernels::Intercept::kImplicit};
  }
};

struct DesignRequest {
  std::vector<std::string> by = {};
  std::string weights = {};
  std::string frequency = {};
  /// Accept a response of two text or categorical levels, the second counting as 1.
  bool binary_response = false;
  /// For coding text columns.
  int threads = 1;
};

// These throw InvalidArgument for a bad request, which includes a negative weight and a frequency that is no count.

/// Factor levels are those of the complete rows of positive weight and frequency, over all groups. At any other level
/// a factor's columns are NaN.
Design design_of(std::string_view formula, const Table& data, const DesignRequest& request);

/// Rows are numbered problem after problem. Each column is a term, named x0, x1, ... Does not read the offsets.
Design design_of(const Batch& batch);

/// Positions in `design.terms` of the terms in `text`, a formula's right side with or without `~`, in which `.` means
/// all of them. `option` names the text in error messages.
std::vector<Index> find_terms(const Design& design, std::string_view text, std::string_view option);

}  // namespace manyfit::host
