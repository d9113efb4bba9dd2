#include <array>
#include <tuple>

#include "host/data/keys.hpp"
#include "tests/support/compare.hpp"

namespace manyfit::test {
namespace {

Strings timestamps(const Integers& ticks, std::int64_t per_second) {
  return strings(
      {.type = Type::kTimestamp, .data = ticks.data(), .size = std::ssize(ticks), .ticks_per_second = per_second});
}

TEST(Columns, ValuesHaveOneCanonicalText) {
  EXPECT_EQ(strings(column_of({7, -0.0, 1e15, 0.1, 1e300, -kInfinity})),
            (Strings{"7", "0", "1000000000000000", "0.1", "1e+300", "-Inf"}));
  const float tenth = 0.1F;
  EXPECT_EQ(Column::of(&tenth, 1).string(0), "0.1");
  const std::vector<std::int32_t> days{19'753, -1, 20'000'000};
  EXPECT_EQ(strings({.type = Type::kDate, .data = days.data(), .size = 3}),
            (Strings{"2024-01-31", "1969-12-31", "56728-02-22"}));
  EXPECT_EQ(timestamps({-1, 3'723'500, 86'400'000}, 1000),
            (Strings{"1969-12-31 23:59:59.999", "1970-01-01 01:02:03.5", "1970-01-02"}));
  EXPECT_EQ(timestamps({3723}, 1), timestamps({3'723'000'000'000}, 1'000'000'000));
}

TEST(Columns, AKeyNamesItsStreamWhateverItsType) {
  Table typed;
  typed.add("a", Integers{7}).add("b", Numbers{7}).add("c", text_of({"7"})).add("d", Numbers{kNull});
  EXPECT_EQ(host::canonical_key(typed, 0), std::string("7\0377\0377\037\0\037", 8));
  EXPECT_EQ(host::canonical_key(Table(), 0), "");
}

TEST(Columns, ValidityMayStartWithinAByte) {
  const std::vector<std::int16_t> values(20, 3);
  const std::array<std::uint8_t, 3> bits{0xF8, 0xFF, 0xBF};
  Column column = Column::of(values.data(), 19);
  column.validity = bits.data();
  column.validity_offset = 3;
  EXPECT_EQ(host::input_of(column).source.data, values.data());
  column.size = 20;
  const host::Input input = host::input_of(column);
  ASSERT_EQ(input.source.type, Type::kFloat64);
  EXPECT_TRUE(all_near({static_cast<const double*>(input.source.data) + 18, 2}, {3, kNull}, 0));
  EXPECT_TRUE(column.is_missing(19));
}

TEST(Columns, ABadReadIsRefused) {
  EXPECT_TRUE(refuses([] { std::ignore = column_of({1}).number(1); }, "no row 1"));
  EXPECT_TRUE(refuses([] { std::ignore = text_of({"a"}).number(0); }, "Column::string"));
  const double value = 0;
  EXPECT_TRUE(refuses([&] { std::ignore = Column::of(&value, 1, Memory::kDevice).string(0); }, "device memory"));
}

TEST(Columns, AMalformedOneIsRefusedByName) {
  const Numbers values{1, 2};
  const std::vector<std::int32_t> codes{0, 2};
  const Integers falling{0, 2, 1};
  const auto adding = [&](const std::string& name, const Column& column) {
    return [=] { Table().add("first", values).add(name, column); };
  };
  EXPECT_TRUE(refuses(adding("first", column_of(values)), "\"first\" is in the table already"));
  EXPECT_TRUE(refuses(adding("c", column_of({1})), "\"c\" has 1 rows, but \"first\" has 2"));
  EXPECT_TRUE(refuses(adding("c", {.size = 2}), "null data pointer"));
  EXPECT_TRUE(refuses(adding("c", {.data = values.data(), .size = -2}), "negative size"));
  EXPECT_TRUE(
      refuses(adding("c", {.data = reinterpret_cast<const char*>(values.data()) + 1, .size = 2}), "not aligned"));
  EXPECT_TRUE(refuses(adding("c", Column::categorical(codes, {"a", "b"})), "code 2 in row 1"));
  EXPECT_TRUE(refuses(adding("c", Column::categorical(codes, {"a", "b", "a"})), "\"a\" twice"));
  EXPECT_TRUE(refuses(adding("c", {.type = Type::kCategorical, .data = codes.data(), .size = 2}), "no labels"));
  EXPECT_TRUE(refuses(adding("c", {.type = Type::kText, .data = "ab", .size = 2}), "no text_offsets"));
  EXPECT_TRUE(
      refuses(adding("c", {.type = Type::kText, .data = "ab", .size = 2, .text_offsets = falling.data()}), "decrease"));
  EXPECT_TRUE(refuses(adding("c", {.type = Type::kText, .size = 2, .memory = Memory::kDevice}), "device memory"));
  EXPECT_TRUE(refuses(
      adding("c", {.type = Type::kTimestamp, .data = falling.data(), .size = 2, .ticks_per_second = 60}), "60 ticks"));
  EXPECT_TRUE(refuses([&] { std::ignore = Table().add("first", values)["frist"]; }, "Did you mean \"first\"?"));
}

}  // namespace
}  // namespace manyfit::test
