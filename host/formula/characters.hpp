#pragma once

#include <bit>
#include <cstdint>
#include <string_view>

// The little that formulas need to know of Unicode.
namespace manyfit::host {

struct Character {
  char32_t code = 0;
  std::size_t bytes = 1;
};

/// The UTF-8 character that starts at byte `at`; code 0 at the end.
inline Character character_at(std::string_view text, std::size_t at) {
  if (at >= text.size()) return {};
  const auto lead = static_cast<std::uint8_t>(text[at]);
  const auto length = static_cast<std::size_t>(std::countl_one(lead));
  Character character{lead & (0x7FU >> length), 1};
  for (; character.bytes < length && at + character.bytes < text.size(); ++character.bytes) {
    const auto next = static_cast<std::uint8_t>(text[at + character.bytes]);
    if (std::countl_one(next) != 1) break;
    character.code = character.code << 6U | (next & 0x3FU);
  }
  return character;
}

inline bool is_digit(char32_t c) { return c >= '0' && c <= '9'; }

/// Beyond ASCII, all but the blocks of punctuation and symbols.
inline bool is_letter(char32_t c) {
  if (c < 0xC0) return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || c == U'ª' || c == U'µ' || c == U'º';
  return c != U'×' && c != U'÷' && (c < 0x2000 || c > 0x2BFF) && (c < 0x3000 || c > 0x3004) &&
         (c < 0xFF00 || c > 0xFF0F) && (c < 0x1F000 || c > 0x1FFFF);
}

inline bool is_name_part(char32_t c) { return is_letter(c) || is_digit(c) || c == '.' || c == '_'; }

/// The length of the name without backquotes that starts `text`, or 0.
inline std::size_t name_length(std::string_view text) {
  const char32_t first = character_at(text, 0).code;
  if (!is_letter(first) && (first != '.' || is_digit(character_at(text, 1).code))) return 0;
  std::size_t length = 0;
  while (is_name_part(character_at(text, length).code)) length += character_at(text, length).bytes;
  return length;
}

/// Cells of a terminal: none for a combining accent, two for East Asian scripts.
inline std::size_t display_width(char32_t c) {
  if (c >= 0x300 && c <= 0x36F) return 0;
  return (c >= 0x2E80 && c <= 0xD7A3) || (c >= 0xFF00 && c <= 0xFF60) || c >= 0x1F300 ? 2 : 1;
}

}  // namespace manyfit::host
