#include "host/formula/characters.hpp"
#include "host/formula/syntax.hpp"
#include "manyfit/errors.hpp"

namespace manyfit::host {

void FormulaText::fail(Place place, const std::string& message) const {
  // A long formula shows this many bytes either side of the caret.
  constexpr std::size_t kContext = 50;
  std::string line = place.begin > kContext ? "  ..." : "  ";
  std::string marks(line.size(), ' ');
  std::size_t at = 0;
  while (at < text.size() && at < place.begin + kContext) {
    const auto [code, bytes] = character_at(text, at);
    if (at + kContext >= place.begin) {
      line += code < ' ' ? " " : text.substr(at, bytes);
      if (at < place.end) marks.append(display_width(code), at < place.begin ? ' ' : '^');
    }
    at += bytes;
  }
  if (at < text.size()) line += "...";
  if (!marks.ends_with('^')) marks += '^';
  throw InvalidArgument(std::string(option) + ": " + message + "\n" + line + "\n" + marks);
}

}  // namespace manyfit::host
