#include "agent/devices.h"

#include <algorithm>
#include <array>

#include "base/text.h"
#include "os/environment.h"
#include "os/files.h"
#include "os/paths.h"

namespace gangway::agent {

bool has_connected_output(const std::string& card) {
  const std::string heads = card + "/drm/";
  for (const std::string& head : os::directory_entries(hardware_path(heads))) {
    for (const std::string& output : os::directory_entries(hardware_path(heads + head))) {
      if (output.starts_with(head + '-') &&
          hardware_fact(heads + head + '/' + output + "/status") == "connected")
        return true;
    }
  }
  return false;
}

std::string short_model(std::string_view product) {
  constexpr auto kBrands =
      std::to_array<std::string_view>({"nvidia", "tesla", "geforce", "quadro", "amd", "radeon", "instinct"});
  std::string plain = lower_case(product);
  std::ranges::replace_if(
      plain, [](char letter) { return (letter < 'a' || letter > 'z') && (letter < '0' || letter > '9'); },
      ' ');
  std::vector<std::string> words;
  for (const std::string& word : split_list(plain, ' ')) {
    if (!contains(kBrands, word)) words.push_back(word);
    if (word.find_first_of("0123456789") != std::string::npos) break;
  }
  return join(words, "_");
}

std::string hardware_path(std::string_view path) {
  static const std::string kRoot = os::variable("GANGWAY_HARDWARE_ROOT").value_or("");
  return kRoot + std::string{path};
}

std::string hardware_fact(std::string_view path) {
  return std::string{trim(os::read_file(hardware_path(path)).value_or(""))};
}

std::optional<std::uint64_t> number_in(std::string_view text, std::string_view key) {
  for (const std::string_view line : split(text, '\n')) {
    const std::size_t end = line.find_first_of(": ");
    if (line.substr(0, end) == key) return parse_number<std::uint64_t>(trim(line.substr(end + 1)));
  }
  return std::nullopt;
}

}  // namespace gangway::agent
