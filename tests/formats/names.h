#pragma once

// The names of members, types and enumerators, cut from the compiler's names for these functions.

#include <cstdint>
#include <map>
#include <string>
#include <string_view>
#include <utility>

namespace gangway::formats {

// From "... [with auto kValue = &gangway::Job::id]".
inline std::string argument_in(std::string_view signature) {
  signature.remove_prefix(signature.find(" = ") + 3);
  std::string name{signature.substr(0, signature.find_first_of(";]"))};
  constexpr std::string_view kNamespace = "gangway::";
  if (name.starts_with(kNamespace)) name.erase(0, kNamespace.size());
  return name;
}

template <auto kValue>
const char* signature_with() {
  return __PRETTY_FUNCTION__;
}

template <class T>
std::string type_name() {
  return argument_in(__PRETTY_FUNCTION__);
}

inline std::string last_part(const std::string& name) { return name.substr(name.rfind(':') + 1); }

template <auto kMember>
std::string member_name() {
  return last_part(argument_in(signature_with<kMember>()));
}

// Such as "State::Running", by number. Ids have none.
using Enumerators = std::map<std::int64_t, std::string>;

template <class Enum>
Enumerators enumerators() {
  constexpr std::int64_t kMost = 100;
  Enumerators found;
  [&]<std::int64_t... kNumbers>(std::integer_sequence<std::int64_t, kNumbers...>) {
    std::int64_t number = 0;
    for (const char* signature : {signature_with<static_cast<Enum>(kNumbers)>()...}) {
      // A number with no name is shown as a cast.
      if (const std::string name = argument_in(signature); !name.starts_with('(')) found[number] = name;
      ++number;
    }
  }(std::make_integer_sequence<std::int64_t, kMost>{});
  return found;
}

}  // namespace gangway::formats
