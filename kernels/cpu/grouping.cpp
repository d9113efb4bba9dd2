#include "kernels/cpu/grouping.hpp"

#include <array>
#include <bit>
#include <utility>

#include "kernels/cpu/crew.hpp"
#include "kernels/cpu/dictionary.hpp"

// Three routes, cheapest first: rows that are in order already; one counting sort on small codes, which come from a
// key's narrow range or from hashing; and a radix sort for very many groups.
namespace manyfit::kernels {
namespace {

using Word = std::uint64_t;

constexpr Word kLastWord = ~Word{0};
constexpr Index kBlock = 1024;
/// Beyond this many buckets, counting and hashing miss the cache so often that the radix sort wins.
constexpr Index kMostBuckets = Index{1} << 18;

template <class T>
std::shared_ptr<T> allocate(Index count) {
  return std::static_pointer_cast<T>(allocate_aligned(count * Index{sizeof(T)}));
}

/// The sort keys of the rows at positions [begin, begin + count) of `order`, or of the input if that is null.
void read_words(const Source key, const Index* order, Index begin, Index count, Word* words) {
  visit_values(key.type, key.data, [&](const auto* values) {
    if (order == nullptr && key.run == 0 && key.stride == 1) {
      for (Index i = 0; i < count; ++i) words[i] = sort_key(values[begin + i], key.type);
    } else {
      for (Index i = 0; i < count; ++i) {
        words[i] = sort_key(values[key.position(order != nullptr ? order[begin + i] : begin + i)], key.type);
      }
    }
  });
}

/// Calls body(first row, count, sort keys) for each block of rows in [begin, end).
template <class Body>
void for_blocks(const Source& key, Index begin, Index end, const Body& body) {
  std::array<Word, kBlock> words;
  for (Index first = begin; first < end; first += kBlock) {
    const Index count = lesser(kBlock, end - first);
    read_words(key, nullptr, first, count, words.data());
    body(first, count, words.data());
  }
}

/// Where each group starts if `order` sorts the rows, followed by the row count; nothing if it does not.
std::optional<std::vector<Index>> find_offsets(std::span<const Source> keys, const Index* order, const Slices& slices) {
  std::vector<std::vector<Index>> starts(slices.count());
  std::atomic<bool> sorted = true;
  slices.run([&](Index slice, Index begin, Index end) {
    std::vector<Index> mine;
    std::array<Word, kBlock + 1> words;
    std::array<Flag, kBlock> rises;
    for (Index first = greater(begin, Index{1}); first < end && sorted; first += kBlock) {
      const Index count = lesser(kBlock, end - first);
      rises.fill(0);
      for (const Source& key : keys) {
        read_words(key, order, first - 1, count + 1, words.data());
        for (Index i = 0; i < count; ++i) {
          if (words[i + 1] == words[i] || rises[i] != 0) continue;
          if (words[i + 1] < words[i]) {
            sorted = false;
            return;
          }
          rises[i] = 1;
        }
      }
      for (const Flag* at = rises.data();
           (at = static_cast<const Flag*>(std::memchr(at, 1, rises.data() + count - at))) != nullptr; ++at) {
        mine.push_back(first + (at - rises.data()));
      }
    }
    starts[slice] = std::move(mine);
  });
  if (!sorted) return std::nullopt;
  std::size_t total = 2;
  for (const auto& some : starts) total += some.size();
  std::vector<Index> offsets{0};
  offsets.reserve(total);
  for (const auto& some : starts) offsets.insert(offsets.end(), some.begin(), some.end());
  if (slices.rows() > 0) offsets.push_back(slices.rows());
  return offsets;
}

/// A key's sort keys, moved down to [0, top] with the gap before missing values closed.
struct Range {
  Word least = kLastWord;
  Word top = 0;

  [[nodiscard]] Word operator()(Word word) const { return lesser(word - least, top); }
};

Range range_of(const Source& key, const Slices& slices) {
  // One more than the largest sort key, in which the last word wraps to 0 and so does not count.
  std::vector<std::pair<Word, Word>> bounds(slices.count(), {kLastWord, 0});
  slices.run([&](Index slice, Index begin, Index end) {
    for_blocks(key, begin, end, [&](Index, Index count, const Word* words) {
      auto [least, beyond] = bounds[slice];
      for (Index i = 0; i < count; ++i) {
        least = lesser(least, words[i]);
        beyond = greater(beyond, words[i] + 1);
      }
      bounds[slice] = {least, beyond};
    });
  });
  Word least = kLastWord;
  Word beyond = 0;
  for (const auto& some : bounds) {
    least = lesser(least, some.first);
    beyond = greater(beyond, some.second);
  }
  return {least, beyond == 0 ? 0 : beyond - least};
}

/// A stable counting sort: calls move(i, its place) for each position. Returns where the buckets in use start.
template <class Bucket, class Move>
std::vector<Index> distribute(const Slices& slices, Index buckets, const Bucket& bucket, const Move& move) {
  std::vector<std::vector<Index>> places(slices.count());
  slices.run([&](Index slice, Index begin, Index end) {
    places[slice].resize(buckets);
    Index* counts = places[slice].data();
    for (Index i = begin; i < end; ++i) ++counts[bucket(i)];
  });
  std::vector<Index> starts;
  Index total = 0;
  for (Index b = 0; b < buckets; ++b) {
    const Index start = total;
    for (std::vector<Index>& some : places) total += std::exchange(some[b], total);
    if (total > start) starts.push_back(start);
  }
  slices.run([&](Index slice, Index begin, Index end) {
    Index* next = places[slice].data();
    for (Index i = begin; i < end; ++i) move(i, next[bucket(i)]++);
  });
  return starts;
}

/// Writes codes that sort as the keys do, and returns a bound on them; nothing if there are too many groups.
std::optional<Index> code_rows(std::span<const Source> keys, const Slices& slices, std::int32_t* codes) {
  const Index most = lesser(kMostBuckets, 4 * slices.rows());
  const auto rank = [&](const auto& word, std::int32_t* ranks) -> std::optional<Index> {
    const auto distinct =
        rank_keys<WordKey>(slices, most, [&](Index row) { return std::optional(WordKey{word(row)}); }, ranks);
    return distinct ? std::optional(std::ssize(*distinct)) : std::nullopt;
  };
  Index bound = 1;
  std::shared_ptr<std::int32_t> later;
  for (std::size_t k = 0; k < keys.size(); ++k) {
    const Source key = keys[k];
    // The sort keys of floats lie far apart, so their range is not worth a pass.
    const Range range = key.type <= Type::kFloat32 ? Range{0, kLastWord} : range_of(key, slices);
    if (k == 1) later = allocate<std::int32_t>(slices.rows());
    std::int32_t* const own = k == 0 ? codes : later.get();
    std::optional<Index> levels;
    if (range.top < static_cast<Word>(most)) {
      levels = static_cast<Index>(range.top) + 1;
      slices.run([&](Index, Index begin, Index end) {
        for_blocks(key, begin, end, [&](Index first, Index count, const Word* words) {
          for (Index i = 0; i < count; ++i) own[first + i] = static_cast<std::int32_t>(range(words[i]));
        });
      });
    } else {
      levels = visit_values(key.type, key.data, [&](const auto* values) {
        return rank([&](Index row) { return sort_key(values[key.position(row)], key.type); }, own);
      });
    }
    if (!levels) return std::nullopt;

    const auto both = [&, step = *levels](Index row) { return static_cast<Word>(codes[row] * step + own[row]); };
    bound *= *levels;
    if (bound > most) {
      const std::optional<Index> distinct = rank(both, codes);
      if (!distinct) return std::nullopt;
      bound = *distinct;
    } else if (k > 0) {
      slices.run([&](Index, Index begin, Index end) {
        for (Index row = begin; row < end; ++row) codes[row] = static_cast<std::int32_t>(both(row));
      });
    }
  }
  return bound;
}

std::optional<Grouping> counting_sort(std::span<const Source> keys, const Slices& slices) {
  const auto codes = allocate<std::int32_t>(slices.rows());
  const std::optional<Index> buckets = code_rows(keys, slices, codes.get());
  if (!buckets) return std::nullopt;
  const auto order = allocate<Index>(slices.rows());
  std::vector<Index> offsets = distribute(
      slices, *buckets, [from = codes.get()](Index row) { return from[row]; },
      [to = order.get()](Index row, Index place) { to[place] = row; });
  offsets.push_back(slices.rows());
  return Grouping{order, std::move(offsets), {}};
}

/// Least significant digit first, from the last key to the first.
Grouping radix_sort(std::span<const Source> keys, const Slices& slices) {
  constexpr Index kDigitBits = 11;
  const Index rows = slices.rows();
  auto order = allocate<Index>(rows);
  auto next_order = allocate<Index>(rows);
  auto words = allocate<Word>(rows);
  auto next_words = allocate<Word>(rows);
  slices.run([&](Index, Index begin, Index end) { std::iota(order.get() + begin, order.get() + end, begin); });
  for (Index k = std::ssize(keys) - 1; k >= 0; --k) {
    const Range range = range_of(keys[k], slices);
    std::atomic<Word> used = 0;
    slices.run([&](Index, Index begin, Index end) {
      Word* const mine = words.get();
      read_words(keys[k], order.get(), begin, end - begin, mine + begin);
      Word bits = 0;
      for (Index i = begin; i < end; ++i) bits |= mine[i] = range(mine[i]);
      used |= bits;
    });
    // Bits that are zero in every row, as the low ones of whole numbers stored as floats are, need no pass.
    for (Word left = used; left != 0;) {
      const int shift = std::countr_zero(left);
      constexpr Word kDigit = (Word{1} << kDigitBits) - 1;
      distribute(
          slices, kDigit + 1, [shift, from = words.get()](Index i) { return (from[i] >> shift) & kDigit; },
          [from = words.get(), to = next_words.get(), from_order = order.get(), to_order = next_order.get()](
              Index i, Index place) {
            to[place] = from[i];
            to_order[place] = from_order[i];
          });
      order.swap(next_order);
      words.swap(next_words);
      left &= ~(kDigit << shift);
    }
  }
  next_order.reset();
  next_words.reset();
  // A single key lies sorted in `words`, which spares gathering it again.
  const Source sorted{words.get(), Type::kUInt64};
  auto offsets =
      keys.size() == 1 ? find_offsets({&sorted, 1}, nullptr, slices) : find_offsets(keys, order.get(), slices);
  return {order, std::move(offsets).value_or(std::vector<Index>{}), {}};
}

Grouping sort_rows(std::span<const Source> keys, const Slices& slices) {
  if (auto offsets = find_offsets(keys, nullptr, slices)) return {nullptr, std::move(*offsets), {}};
  if (auto counted = counting_sort(keys, slices)) return std::move(*counted);
  return radix_sort(keys, slices);
}

}  // namespace

Grouping group_on_host(std::span<const Source> keys, Index rows, ThreadPool& pool) {
  Grouping grouping = sort_rows(keys, Slices(rows, pool));
  grouping.first_rows.assign(grouping.offsets.begin(), grouping.offsets.end() - 1);
  if (const Index* order = grouping.order.get()) {
    for (Index& first : grouping.first_rows) first = order[first];
  }
  return grouping;
}

}  // namespace manyfit::kernels
