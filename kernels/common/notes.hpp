#pragma once

#include <cstdint>

namespace manyfit::kernels {

/// What is particular about one coefficient. A problem's Status explains the rest.
enum class Note : std::uint8_t {
  kNone,
  kBaselineAbsent,      ///< It is measured against a factor's baseline level, which the problem lacks.
  kNotChosen,           ///< Selection left its term out.
  kTooFewReplicates,    ///< Fewer than two replicates estimate it.
  kDivergedReplicates,  ///< The replicates that diverged outnumber a tail, so there is no interval.
  kBcaUndefined,        ///< All replicates lie on one side of the estimate, or the skewness is too great.
  kExtremeReplicate,    ///< An end of the interval is the most extreme replicate.
};

}  // namespace manyfit::kernels
