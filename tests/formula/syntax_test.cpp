#include "host/formula/syntax.hpp"

#include <array>
#include <map>

#include "manyfit/errors.hpp"
#include "tests/formula/model_matrix.hpp"
#include "tests/support/compare.hpp"

namespace manyfit::test {
namespace {

using host::Node;

Node parsed(std::string_view text) { return host::parse_right_side({text, "formula"}); }

/// Shows how the operators group.
std::string bracketed(const Node& node) {
  if (node.kind == Node::Kind::kUnary) return '[' + node.text + bracketed(node.children[0]) + ']';
  if (node.kind != Node::Kind::kChain) return host::deparse(node);
  std::string text = "[";
  for (const Node& child : node.children) text += child.prefix + bracketed(child);
  return text + ']';
}

std::string message_for(std::string_view formula, const Table& data = small_table()) {
  try {
    host::design_of(formula, data, {});
  } catch (const InvalidArgument& error) {
    return error.what();
  }
  return "accepted";
}

/// The part of an ASCII formula that its error underlines.
std::string underlined(const std::string& message) {
  const std::size_t line = message.find('\n') + 1;
  const std::size_t marks = message.find('\n', line) + 1;
  const std::size_t caret = message.find('^', marks);
  const std::string shown = message.substr(line, marks - 1 - line);
  return shown.substr(caret - marks, message.size() - caret);
}

std::string repeated(std::string_view text, int times) {
  std::string result;
  for (int i = 0; i < times; ++i) result += text;
  return result;
}

TEST(FormulaSyntax, OperatorsGroupAsInR) {
  const std::map<std::string, std::string> cases{
      {"a + b * c - d", "[a+[b*c]-d]"}, {"a * b:c", "[a*[b:c]]"},       {"-a^2", "[-[a^2]]"},
      {"a^b^c", "[a^[b^c]]"},           {"2^-a * b", "[[2^[-a]]*b]"},   {"-a:b", "[[-a]:b]"},
      {"a / b %% c", "[a/[b%%c]]"},     {"a %in% b:c", "[a%in%[b:c]]"}, {"!a == b & c", "[[![a==b]]&c]"},
      {"a | b & c", "[a|[b&c]]"},       {"a + b < c", "[[a+b]<c]"},     {"a ** 2", "[a^2]"}};
  for (const auto& [text, expected] : cases) EXPECT_EQ(bracketed(parsed(text)), expected);
}

TEST(FormulaSyntax, NamesAreWhatRPrints) {
  const std::map<std::string, std::string> cases{
      {"I( a*b+c / d ^2 )", "I(a * b + c/d^2)"},
      {"I(a %% 2 + a %/% 2)", "I(a%%2 + a%/%2)"},
      {"I(a%in%c(1,-2))", "I(a %in% c(1, -2))"},
      {"I(!(a>=1)&b!=2|T)", "I(!(a >= 1) & b != 2 | T)"},
      {"log(a,base=2)", "log(a, base = 2)"},
      {"I(f=='say \"a\"\\n')", R"(I(f == "say \"a\"\n"))"},
      {"`a`\t+\n`my var`+`1st`+`TRUE`+`a\\`b`+`if`", "a + `my var` + `1st` + `TRUE` + `a\\`b` + `if`"},
      {"größe+`价格`+`€`+.a_1", "größe + 价格 + `€` + .a_1"},
      {"c(1e3,1e5,100000L,.50,5.,1e-4,0.001,123456.7,1e15)",
       "c(1000, 1e+05, 100000, 0.5, 5, 1e-04, 0.001, 123456.7, 1e+15)"},
      {"c(0.33333333333333333,1234567890123456,1e300,0)", "c(0.333333333333333, 1234567890123456, 1e+300, 0)"}};
  for (const auto& [text, expected] : cases) EXPECT_EQ(host::deparse(parsed(text)), expected);
}

TEST(FormulaErrors, SayWhatIsWrongAndUnderlineIt) {
  const std::vector<std::array<std::string, 3>> cases{{"", "", "response is missing"},
                                                      {"~ x", "~", "response is missing"},
                                                      {"y + x", "", "Expected ~"},
                                                      {"y = x", "=", "Expected ~"},
                                                      {"y ~", "", "The text ends"},
                                                      {"y ~ x + * z", "*", "Expected a name"},
                                                      {"y ~ x z", "z", "backquotes"},
                                                      {"y ~ x ~ z", "~", "a formula has one"},
                                                      {"y ~ x, z", ",", "Join terms with +"},
                                                      {"y ~ log(x + z", "(", "never closed"},
                                                      {"y ~ x)", ")", "closes nothing"},
                                                      {"y ~ `x", "`", "never closed"},
                                                      {"y ~ I(f == 'a\\q')", "\\q", "Unknown escape"},
                                                      {"y ~ data$x", "$", "no meaning here"},
                                                      {"y ~ x %o% z", "%", "%%, %/% and %in%"},
                                                      {"y ~ 2x", "2x", "neither a number nor a name"},
                                                      {"y ~ I(x * 1e999)", "1e999", "range of a double"},
                                                      {"y ~ I(1 < x < 3)", "<", "do not chain"},
                                                      {"y ~ I(x > 1 && z > 1)", "&&", "Write & or |"},
                                                      {"y ~ (x = 1)", "=", "Compare with =="},
                                                      {"y ~ x + 2", "2", "I(2 * x)"},
                                                      {"y ~ x * 1", "*", "a term on each side"},
                                                      {"y ~ x %in% z %% w", "%%", "inside I()"},
                                                      {"y ~ x^0.5", "0.5", "I(x^p)"},
                                                      {"y ~ (x + z)^w", "w", "whole number"},
                                                      {"y ~ 'x'", "'x'", "not a term"},
                                                      {"y ~ x | g", "|", "not supported"},
                                                      {"y ~ x + (1 | g)", "|", "not supported"},
                                                      {"y ~ 0", "0", "nothing to estimate"},
                                                      {"y ~ x + y", "y", "also one of the terms"},
                                                      {"y ~ I(2 * pi)", "I(2 * pi)", "constant"},
                                                      {"y ~ log(.)", ".", "only among the terms"},
                                                      {"y ~ I(x:z)", ":", "To multiply"},
                                                      {"y ~ X", "X", "Did you mean \"x\"?"},
                                                      {"y ~ nothing", "nothing", R"(The columns are "y", "x", "z")"},
                                                      {"y ~ sqr(x)", "sqr", "Did you mean \"sqrt\"?"},
                                                      {"y ~ np.log(x)", "np.log", "Did you mean \"log\"?"},
                                                      {"y ~ system('ls')", "system", "There is no function"},
                                                      {"y ~ poly(x, 2)", "poly", "not supported"},
                                                      {"y ~ log()", "log()", "log(x, base)"},
                                                      {"y ~ pmax()", "pmax()", "argument is missing"},
                                                      {"y ~ sqrt(x, 2)", "2", "one argument too many"},
                                                      {"y ~ pmax(x, z, na.rm = TRUE)", "na.rm", "no argument"},
                                                      {"y ~ log(x, base = 2, base = 3)", "base", "twice"},
                                                      {"y ~ round(x, z)", "z", "whole number of digits"},
                                                      {"y ~ log(f)", "f", "text column"},
                                                      {"y ~ as.numeric(factor(x))", "factor(x)", "a number is needed"},
                                                      {"y ~ I(f == g)", "g", "string in quotes"},
                                                      {"y ~ I(f < 'b')", "f", "a number is needed"},
                                                      {"y ~ I(x == 'a')", "'a'", "a number is needed"},
                                                      {"y ~ I(x %in% z)", "z", "list of values"},
                                                      {"y ~ I(x %in% c(z))", "z", "only numbers and strings"},
                                                      {"y ~ ifelse(x > 1, f, g)", "g", "two strings"},
                                                      {"y ~ factor(x > 0)", "factor(x > 0)", "only the level \"TRUE\""},
                                                      {"f ~ x", "f", "logistic"}};
  for (const auto& [formula, place, advice] : cases) {
    const std::string message = message_for(formula);
    ASSERT_NE(message.find(advice), std::string::npos) << formula << "\n" << message;
    EXPECT_EQ(underlined(message), place) << message;
  }
}

TEST(FormulaErrors, TheCaretCountsCharactersNotBytes) {
  Table data;
  data.add("größe", Numbers{1, 2}).add("价格", Numbers{1, 2}).add("weight", Numbers{1, 2});
  EXPECT_EQ(message_for("größe ~ 价格 + wieght", data),
            "formula: There is no column \"wieght\". Did you mean \"weight\"?\n"
            "  größe ~ 价格 + wieght\n"
            "                 ^^^^^^");
}

TEST(FormulaErrors, ALongFormulaIsCutAroundTheFault) {
  const std::string message = message_for("y ~ " + repeated("x + ", 500) + "oops" + repeated(" + x", 500));
  EXPECT_EQ(underlined(message), "oops");
  EXPECT_LT(message.size(), 300U);
}

TEST(FormulaLimits, DeepNestingIsRefused) {
  for (const char* opening : {"(", "-", "!", "log(", "x^"}) {
    EXPECT_TRUE(refuses([&] { parsed(repeated(opening, 100'000)); }, "levels deep")) << opening;
  }
  EXPECT_EQ(message_for("y ~ " + repeated("abs(", 90) + "x" + repeated(")", 90)), "accepted");
}

TEST(FormulaLimits, ALongSumIsNotDeep) {
  const ModelMatrix matrix("y ~ I(x" + repeated(" + x", 29'999) + ")", small_table());
  EXPECT_EQ(matrix.outputs[0][1], 60'000);
  EXPECT_LE(matrix.design.program.registers, 2);
}

TEST(FormulaLimits, TooManyTermsOrColumnsAreRefused) {
  Table wide;
  for (int j = 0; j < 60; ++j) wide.add('x' + std::to_string(j), Numbers{1, 2});
  EXPECT_TRUE(refuses([&] { host::design_of("x0 ~ .^30", wide, {}); }, "too many terms"));
  Table tall;
  tall.add("y", sequence(30'000)).add("id", sequence(30'000));
  EXPECT_TRUE(refuses([&] { host::design_of("y ~ factor(id)", tall, {}); }, "30000 levels"));
  EXPECT_TRUE(refuses([&] { host::design_of("y ~ factor(id %% 200):factor(id %/% 200)", tall, {}); }, "20000 columns"));
  EXPECT_EQ(host::design_of("y ~ (x + z)^1e9", small_table(), {}).terms.size(), 3U);
}

}  // namespace
}  // namespace manyfit::test
