#include "kernels/cpu/grouping.hpp"

#include <algorithm>
#include <array>
#include <numeric>
#include <random>

#include "host/data/keys.hpp"
#include "tests/support/compare.hpp"

namespace manyfit::test {
namespace {

kernels::Grouping grouped(const Table& keys, int threads = 1) {
  const std::vector<host::Input> inputs = host::sortable_keys(keys, keys.names(), threads);
  std::vector<kernels::Source> sources;
  for (const host::Input& input : inputs) sources.push_back(input.source);
  kernels::ThreadPool pool(threads);
  return kernels::group_on_host(sources, keys.rows(), pool);
}

/// Each group's key and rows, as in "a:0,2".
Strings groups_of(const Column& key) {
  const kernels::Grouping grouping = grouped(Table().add("key", key));
  Strings groups = strings(host::take(key, grouping.first_rows));
  for (std::size_t g = 0; g < groups.size(); ++g) {
    for (auto i = grouping.offsets[g]; i < grouping.offsets[g + 1]; ++i) {
      groups[g] +=
          (i == grouping.offsets[g] ? ':' : ',') + std::to_string(grouping.order ? grouping.order.get()[i] : i);
    }
  }
  return groups;
}

/// Compares with a stable sort by `less`, on one thread and on three.
void expect_stable_sort(const Table& keys, const std::function<bool(std::int64_t, std::int64_t)>& less) {
  Integers order(keys.rows());
  std::iota(order.begin(), order.end(), 0);
  std::stable_sort(order.data(), order.data() + order.size(), less);
  Integers offsets;
  Integers first_rows;
  for (std::int64_t i = 0; i < keys.rows(); ++i) {
    if (i > 0 && !less(order[i - 1], order[i])) continue;
    offsets.push_back(i);
    first_rows.push_back(order[i]);
  }
  offsets.push_back(keys.rows());
  for (const int threads : {1, 3}) {
    const kernels::Grouping grouping = grouped(keys, threads);
    ASSERT_EQ(grouping.order == nullptr, std::ranges::is_sorted(order));
    EXPECT_TRUE(grouping.order == nullptr || std::equal(order.begin(), order.end(), grouping.order.get()));
    EXPECT_TRUE(grouping.offsets == offsets);
    EXPECT_TRUE(grouping.first_rows == first_rows);
  }
}

void expect_stable_sort(const Integers& first, const Integers& second = {}) {
  Table keys;
  keys.add("first", first);
  if (!second.empty()) keys.add("second", second);
  expect_stable_sort(keys, [a = first.data(), b = second.empty() ? first.data() : second.data()](auto i, auto j) {
    return a[i] != a[j] ? a[i] < a[j] : b[i] < b[j];
  });
}

/// Draws from `distinct` values around zero, `spacing` apart.
Integers random_keys(std::int64_t rows, std::int64_t distinct, std::int64_t spacing) {
  std::mt19937_64 random(distinct + spacing);
  Integers keys(rows);
  for (std::int64_t& key : keys) key = (static_cast<std::int64_t>(random() % distinct) - distinct / 2) * spacing;
  return keys;
}

/// Enough for three threads, and no multiple of a block.
constexpr std::int64_t kRows = 200'003;

TEST(HostGrouping, SortedRowsNeedNoOrder) {
  Integers keys(kRows);
  for (std::int64_t i = 0; i < kRows; ++i) keys[i] = i / 7;
  expect_stable_sort(keys);
  // One fall, just where the second thread's rows begin.
  keys[kRows / 3] = 0;
  expect_stable_sort(keys);
  expect_stable_sort({1, 1, 2, 2}, {5, 6, 1, 1});
  expect_stable_sort({7});
  expect_stable_sort(Integers{});
}

TEST(HostGrouping, NarrowKeysAreSortedStably) { expect_stable_sort(random_keys(kRows, 1000, 3)); }

TEST(HostGrouping, ScatteredKeysAreSortedStably) {
  expect_stable_sort(random_keys(kRows, 20'000, 400'000'000'000'007));
}

TEST(HostGrouping, VeryManyGroupsAreSortedStably) {
  const Integers keys = random_keys(2 * kRows, 1'000'000, 18'000'000'000'004);
  expect_stable_sort(keys);
  expect_stable_sort(random_keys(2 * kRows, 3, 1), keys);
}

TEST(HostGrouping, TheFirstKeyIsTheMostSignificant) {
  expect_stable_sort(random_keys(5000, 9, 1), random_keys(5000, 30, 1'000'000'000));
  expect_stable_sort(random_keys(5000, 40, 400), random_keys(5000, 30, 500));
}

TEST(HostGrouping, TextIsInByteOrder) {
  Strings text;
  for (const std::int64_t key : random_keys(kRows, 3000, 1)) {
    // Short and long, and some that differ only in the middle.
    const std::string padding(key & 15, key % 2 == 0 ? 'x' : '\xC3');
    text.push_back(padding + std::to_string(key / 16) + padding);
  }
  expect_stable_sort(Table().add("key", text), [&](auto i, auto j) { return text[i] < text[j]; });
  EXPECT_EQ(groups_of(Column::text(Strings{"a", std::string("a\0", 2), "", "a"})).size(), 3U);
}

TEST(HostGrouping, MissingKeysFormTheLastGroup) {
  EXPECT_EQ(groups_of(text_of({"b", "NA", "", "NA", "B"})), (Strings{":2", "B:4", "b:0", "NA:1,3"}));
  EXPECT_EQ(groups_of(column_of({kNull, 0.0, kInfinity, -0.0, -kNull, -1.5})),
            (Strings{"-1.5:5", "0:1,3", "Inf:2", "NA:0,4"}));
  EXPECT_EQ(groups_of(with_missing(column_of({kNull, 3, 2}), {1})), (Strings{"2:2", "NA:0,1"}));
  const std::vector<std::int32_t> codes{-1, 1, 0, -2, 0};
  EXPECT_EQ(groups_of(with_missing(Column::categorical(codes, {"z", "a"}), {4})), (Strings{"z:2", "a:1", "NA:0,3,4"}));
  const std::array flags{true, false, true};
  EXPECT_EQ(groups_of(with_missing(Column::of(flags.data(), 3), {0})), (Strings{"FALSE:1", "TRUE:2", "NA:0"}));
  EXPECT_EQ(groups_of(text_of({"NA", "NA"})), Strings{"NA:0,1"});
}

TEST(HostGrouping, LongIdsStayDistinctBesideMissingOnes) {
  constexpr std::int64_t kMost = std::numeric_limits<std::int64_t>::max();
  const Integers ids{5, kMost, kMost - 1, 6, -kMost - 1};
  EXPECT_EQ(groups_of(with_missing(Column::of(ids.data(), 5), {0, 3})),
            (Strings{"-9223372036854775808:4", "9223372036854775806:2", "9223372036854775807:1", "NA:0,3"}));
}

TEST(HostGrouping, AStridedKeyIsReadInPlace) {
  const std::vector<std::int32_t> days{0, 9, 1, 9, 0};
  EXPECT_EQ(groups_of({.type = Type::kDate, .data = &days[4], .size = 3, .stride = -2}),
            (Strings{"1970-01-01:0,2", "1970-01-02:1"}));
}

TEST(HostGrouping, AnUnknownOrRepeatedKeyIsRefused) {
  Table data;
  data.add("store", Numbers{1});
  EXPECT_TRUE(refuses([&] { host::sortable_keys(data, Strings{"Stores"}); }, "Did you mean \"store\"?"));
  EXPECT_TRUE(refuses([&] { host::sortable_keys(data, Strings{"store", "store"}); }, "named twice"));
}

}  // namespace
}  // namespace manyfit::test
