#pragma once

#include "kernels/common/all_functors.hpp"
#include "kernels/cpu/crew.hpp"

namespace manyfit::kernels {

/// Runs items [begin, end) of a functor, where a kRows functor has parts() items for each listed one.
template <class Team, class Functor>
__attribute__((noinline)) void run_range(const Functor functor, const Items items, Index begin, Index end,
                                         double* scratch) {
  for (Index i = begin; i < end; ++i) {
    if constexpr (Functor::kShape == Shape::kRows) {
      const Index parts = functor.parts();
      functor(Team{}, items[parts == 1 ? i : i / parts], parts == 1 ? 0 : i % parts, scratch);
    } else {
      functor(Team{}, items[i], scratch);
    }
  }
}

/// Worker::launch for the host: the crew's threads share the items, and each is a Team.
template <class Team>
void launch_on_host(Crew& crew, int kind, const void* erased, Items items) {
  Functors::visit(kind, erased, [&]<class Functor>(const Functor& functor) {
    Index count = items.count;
    if constexpr (Functor::kShape == Shape::kRows) count *= functor.parts();
    crew.split(count, 1, [&](Index begin, Index end, int thread) {
      run_range<Team>(functor, items, begin, end, crew.scratch(thread, functor.scratch()));
    });
  });
}

}  // namespace manyfit::kernels
