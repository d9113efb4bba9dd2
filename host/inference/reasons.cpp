#include "host/inference/reasons.hpp"

namespace manyfit::host {

std::vector<std::string> reason_labels() {
  return {"no complete rows",
          "a value is infinite",
          "the fit did not converge",
          "the predictors separate the response",
          "a response is outside the estimator's range",
          "aliased with earlier terms",
          "the baseline level is absent",
          "no residual degrees of freedom",
          "the response is constant",
          "the fit is exact",
          "the standard error is out of range",
          "fewer than two valid replicates",
          "too many replicates diverged",
          "the BCa interval is undefined",
          "the interval ends at the most extreme replicate"};
}

Reason reason_for(Status status, kernels::Note note, bool estimated) {
  using kernels::Note;
  switch (status) {
    case Status::kEmpty:
      return Reason::kEmpty;
    case Status::kNonFinite:
      return Reason::kNonFinite;
    case Status::kNotConverged:
      return Reason::kNotConverged;
    case Status::kSeparated:
      return Reason::kSeparated;
    case Status::kInvalidResponse:
      return Reason::kInvalidResponse;
    case Status::kOk:
    case Status::kRankDeficient:
      break;
  }
  if (!estimated) return note == Note::kBaselineAbsent ? Reason::kBaselineAbsent : Reason::kAliased;
  switch (note) {
    case Note::kTooFewReplicates:
      return Reason::kTooFewReplicates;
    case Note::kDivergedReplicates:
      return Reason::kDivergedReplicates;
    case Note::kBcaUndefined:
      return Reason::kBcaUndefined;
    case Note::kExtremeReplicate:
      return Reason::kExtremeReplicate;
    case Note::kNone:
    case Note::kBaselineAbsent:
    case Note::kNotChosen:
      break;
  }
  return Reason::kNone;
}

}  // namespace manyfit::host
