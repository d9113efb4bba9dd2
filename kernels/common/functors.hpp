#pragma once

#include <type_traits>

namespace manyfit::kernels {

template <class... Types>
struct FunctorList {
  template <class Wanted>
    requires(std::is_same_v<Wanted, Types> || ...)
  static constexpr int kIndex = [] {
    int index = 0;
    static_cast<void>(((std::is_same_v<Wanted, Types> || (++index, false)) || ...));
    return index;
  }();

  /// Calls `body` with `functor` as the type at position `kind`. Needs the definitions in all_functors.hpp.
  template <class Body>
  static void visit(int kind, const void* functor, Body body) {
    int index = 0;
    static_cast<void>(((index++ == kind && (body(*static_cast<const Types*>(functor)), true)) || ...));
  }
};

/// Every functor that Worker::run accepts. Each back end instantiates them all.
using Functors = FunctorList<
    // Rows in and out
    struct Evaluate, struct DropWeightless, struct RecountRows, struct LocateRows, struct TallyRows, struct SumParts,
    struct BlankWithoutBaseline, struct PredictRows,
    // Stepwise selection
    struct RecoverFactor, struct BeginSearch, struct ScoreByUpdates, struct ProposeTrials, struct ScoreTrials,
    struct ChooseMove, struct NoteUnchosen,
    // The orthogonal route
    struct SurveySegments, struct PrepareFactoring, struct FactorSegments, struct MergeSegments, struct SolveTriangle,
    struct SumResiduals, struct Refine,
    // Logistic regression
    struct StartNewton, struct Reweight, struct AdvanceNewton, struct SumResponses, struct ReportLikelihood,
    // Resampling
    struct DescribeSample, struct ProjectRows, struct Accelerate, struct MarkReplicates, struct WeighReplicates,
    struct WeighWithoutRow, struct CollectViews, struct SummariseReplicates, struct InterpolateEnds>;

}  // namespace manyfit::kernels
