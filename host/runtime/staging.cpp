#include "host/runtime/staging.hpp"

#include <algorithm>

namespace manyfit::host {

using kernels::Source;

Extent extent_of(const Source& source, Index first, Index count) {
  const Index last = first + count - 1;
  const Index run = source.run == 0 ? 1 : source.run;
  const auto [lowest, highest] = std::minmax({source.position(first), source.position(first + run - 1),
                                              source.position(last - run + 1), source.position(last)});
  const Index size = kernels::value_bytes(source.type);
  const auto base = reinterpret_cast<std::uintptr_t>(source.data);
  return {base + static_cast<std::uintptr_t>(lowest * size), base + static_cast<std::uintptr_t>((highest + 1) * size)};
}

Source moved(Source source, std::uintptr_t original, const void* copy) {
  // Row 0 may lie outside the copy, so this is integer arithmetic.
  const std::uintptr_t address =
      reinterpret_cast<std::uintptr_t>(source.data) - original + reinterpret_cast<std::uintptr_t>(copy);
  source.data = reinterpret_cast<const void*>(address);  // NOLINT(performance-no-int-to-ptr)
  return source;
}

std::vector<Source> upload_rows(kernels::Scope& scope, std::span<const Input> inputs, Index first, Index count) {
  struct Pending {
    Extent extent;
    std::size_t input;
  };
  std::vector<Source> sources;
  std::vector<Pending> pending;
  for (const Input& input : inputs) {
    if (input.memory == Memory::kHost && count > 0)
      pending.push_back({extent_of(input.source, first, count), sources.size()});
    sources.push_back(input.source);
  }
  std::ranges::sort(pending, {}, [](const Pending& entry) { return entry.extent.begin; });
  for (auto begin = pending.begin(); begin != pending.end();) {
    Extent all = begin->extent;
    auto end = begin;
    for (; end != pending.end() && end->extent.begin <= all.end; ++end) all.end = std::max(all.end, end->extent.end);
    // Keeps the alignment of every column in the block.
    const auto padding = static_cast<Index>(all.begin % sizeof(double));
    const auto bytes = static_cast<Index>(all.end - all.begin);
    std::byte* copy = scope.make<std::byte>(padding + bytes) + padding;
    scope.worker().upload(copy, reinterpret_cast<const void*>(all.begin), bytes);  // NOLINT(performance-no-int-to-ptr)
    for (; begin != end; ++begin) sources[begin->input] = moved(sources[begin->input], all.begin, copy);
  }
  return sources;
}

std::vector<Source> upload_gathered(kernels::Scope& scope, std::span<const Input> inputs, std::span<const Index> rows) {
  std::vector<Source> sources;
  for (const Input& input : inputs) {
    const Source& source = input.source;
    const void* copy = kernels::visit_values(source.type, source.data, [&]<class T>(const T* values) -> const void* {
      std::vector<T> gathered(rows.size());
      std::ranges::transform(rows, gathered.begin(), [&](Index row) { return values[source.position(row)]; });
      return scope.upload(gathered);
    });
    sources.push_back({copy, source.type});
  }
  return sources;
}

}  // namespace manyfit::host
