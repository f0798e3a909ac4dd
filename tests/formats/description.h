#pragma once

// A message as text: a line for each field, with its number, its member's name and its value. A member that
// has its default is left out, so the text of an old message does not change when members are added.

#include "formats/names.h"
#include "wire/schema.h"

namespace gangway::formats {

// Every enumerator of every type that a message may hold.
inline std::map<std::string, std::int64_t>& enumerator_numbers() {
  static std::map<std::string, std::int64_t> numbers;
  return numbers;
}

template <class Enum>
inline const Enumerators kEnumerators = [] {
  const Enumerators all = enumerators<Enum>();
  for (const auto& [number, name] : all) enumerator_numbers()[name] = number;
  return all;
}();

template <class T>
std::string describe(const T& message, const std::string& indent);

template <class T>
std::string describe_field(const T& value, const std::string& indent, const std::string& label) {
  using wire::detail::kIs;
  if constexpr (wire::detail::Varint<T>) {
    const auto number = wire::detail::integer_in(value);
    if constexpr (std::is_enum_v<T>) {
      if (const auto named = kEnumerators<T>.find(number); named != kEnumerators<T>.end())
        return indent + label + " = " + named->second + '\n';
    }
    return indent + label + " = " + std::to_string(number) + '\n';
  } else if constexpr (std::is_same_v<T, std::string>) {
    return indent + label + " = \"" + value + "\"\n";
  } else if constexpr (std::is_same_v<T, IndexSet>) {
    return indent + label + " = {" + value.to_string() + "}\n";
  } else if constexpr (kIs<T, std::optional>) {
    return value ? describe_field(*value, indent, label) : "";
  } else if constexpr (kIs<T, Shared>) {
    return value.is_set() ? describe_field(*value, indent, label) : "";
  } else if constexpr (kIs<T, std::vector>) {
    std::string text;
    for (const auto& element : value) text += describe_field(element, indent, label);
    return text;
  } else {
    return indent + label + '\n' + describe(value, indent + "  ");
  }
}

template <auto kMember, class T>
std::string describe_member(const T& message, const std::string& indent, int tag) {
  if constexpr (std::is_member_pointer_v<decltype(kMember)>) {
    static const T kDefault{};
    std::string label = std::to_string(tag) + ' ' + member_name<kMember>();
    // Zero is not sent where it is the default, so such a default can never change.
    if constexpr (wire::detail::Varint<std::remove_cvref_t<decltype(message.*kMember)>> ||
                  requires { (message.*kMember).empty(); }) {
      if (!wire::detail::is_blank(kDefault.*kMember)) label += " (always sent)";
    }
    std::string text = describe_field(message.*kMember, indent, label);
    if (text != describe_field(kDefault.*kMember, indent, label)) return text;
  }
  return "";
}

template <class T, auto... kMembers>
std::string describe_members(const T& message, const std::string& indent, wire::Fields<kMembers...> /*all*/) {
  std::string text;
  [[maybe_unused]] int tag = 0;
  ((text += describe_member<kMembers>(message, indent, ++tag)), ...);
  return text;
}

template <class T>
std::string describe(const T& message, const std::string& indent) {
  if constexpr (wire::detail::kIs<T, std::variant>) {
    const std::string tag = std::to_string(message.index() + 1) + ' ';
    return std::visit(
        [&]<class Held>(const Held& held) { return describe_field(held, indent, tag + type_name<Held>()); },
        message);
  } else {
    return describe_members(message, indent, wire::Schema<T>{});
  }
}

}  // namespace gangway::formats
