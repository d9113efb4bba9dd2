#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "kernels/common/notes.hpp"
#include "manyfit/types.hpp"

namespace manyfit::host {

/// The codes of a `note` column: positions in reason_labels().
enum class Reason : std::int8_t {
  kNone = -1,
  kEmpty,
  kNonFinite,
  kNotConverged,
  kSeparated,
  kInvalidResponse,
  kAliased,
  kBaselineAbsent,
  kNoResidualDf,
  kConstantResponse,
  kExactFit,
  kOutOfRange,
  kTooFewReplicates,
  kDivergedReplicates,
  kBcaUndefined,
  kExtremeReplicate,
};

std::vector<std::string> reason_labels();

/// What a problem's status and a coefficient's note have to say about that coefficient.
Reason reason_for(Status status, kernels::Note note, bool estimated);

}  // namespace manyfit::host
