#pragma once

// What a word processor or a web page puts in the place of dashes, quotes and spaces.

#include <array>
#include <string_view>

namespace gangway {

struct LookAlike {
  std::string_view character;
  std::string_view name;
  std::string_view meant;

  constexpr bool is_dash() const { return meant.starts_with('-'); }
};

inline constexpr auto kLookAlikes = std::to_array<LookAlike>({
    {"\u2010", "a typographic hyphen", "-"},
    {"\u2011", "a no-break hyphen", "-"},
    {"\u2013", "an en dash", "- or --"},
    {"\u2014", "an em dash", "--"},
    {"\u2212", "a minus sign", "-"},
    {"\u2018", "a curly quote", "'"},
    {"\u2019", "a curly quote", "'"},
    {"\u201C", "a curly quote", "\""},
    {"\u201D", "a curly quote", "\""},
    {"\u201E", "a curly quote", "\""},
    {"\u00A0", "a no-break space", "a space"},
    {"\u202F", "a no-break space", "a space"},
    {"\u2002", "an en space", "a space"},
    {"\u2003", "an em space", "a space"},
    {"\u2009", "a thin space", "a space"},
    {"\u3000", "a wide space", "a space"},
    {"\u200B", "a space of no width", "nothing"},
    {"\uFEFF", "a byte order mark", "nothing"},
    {"\uFF1D", "a wide equals sign", "="},
});

}  // namespace gangway
