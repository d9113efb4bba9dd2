#pragma once

#include "host/runtime/chunk.hpp"
#include "kernels/common/triangle.hpp"

namespace manyfit::host {

/// A batch of problems within a chunk, and where their results go.
struct Problems {
  kernels::Rows rows;
  kernels::Rules rules;
  kernels::Fits fits;
  /// Arrays have room for `count` problems, of which `active` are to be fitted.
  Index count = 0;
  kernels::Items active;
};

/// The optional parts of kernels::Fits.
struct Extras {
  bool dependent = false;
  bool centre = false;
  bool inverse = false;
};

/// Fills the null members of `fits` with scratch for `count` problems of `width` coefficients.
kernels::Fits complete_fits(kernels::Scope& scope, kernels::Fits fits, Index count, Index width, Extras extras);

/// Householder QR of the active problems. Empty and non-finite ones get their result, and leave `problems.active`.
kernels::Factors factor_problems(kernels::Scope& scope, Problems& problems);

/// Fits the active problems: from the cross-product where the back end asks for it and the gate allows, else by QR and
/// refinement. Returns how many were empty or non-finite.
Index least_squares(Chunk& chunk, Problems problems);

}  // namespace manyfit::host
