#pragma once

#include <set>

#include "formats/description.h"

namespace gangway::formats {

// Fills messages until every member of every struct, and every alternative of every variant, has had a value
// that is neither its default nor its neighbour's. A struct that has been shown whole gets only its first
// member.
class Sampler {
 public:
  // False while the type has alternatives that no message has held.
  template <class T>
  bool fill(T& value, const std::string& name) {
    using wire::detail::kIs;
    if constexpr (wire::detail::Varint<T>) {
      value = other_than(value);
    } else if constexpr (std::is_same_v<T, std::string>) {
      value = name + '-' + std::to_string(++count_);
    } else if constexpr (std::is_same_v<T, IndexSet>) {
      const auto first = static_cast<IndexSet::Index>(++count_);
      value = IndexSet::range(first, first + 9, 3);
    } else if constexpr (kIs<T, std::optional>) {
      return fill(value ? *value : value.emplace(), name);
    } else if constexpr (kIs<T, Shared>) {
      std::remove_cvref_t<decltype(*value)> inner{};
      const bool is_done = fill(inner, name);
      value = std::move(inner);
      return is_done;
    } else if constexpr (kIs<T, std::vector>) {
      value = T(1);
      return fill(value.front(), name);
    } else if constexpr (kIs<T, std::variant>) {
      return fill_alternative(value, std::make_index_sequence<std::variant_size_v<T>>{});
    } else {
      return fill_members(value, wire::Schema<T>{});
    }
    return true;
  }

 private:
  // A number needs its type's whole width and its sign.
  template <class T>
  T other_than(T usual) {
    using Integer = decltype(wire::detail::integer_in(usual));
    if constexpr (std::is_enum_v<T>) {
      for (auto named = kEnumerators<T>.rbegin(); named != kEnumerators<T>.rend(); ++named) {
        if (static_cast<T>(named->first) != usual) return static_cast<T>(named->first);
      }
    }
    if constexpr (std::is_same_v<T, bool>) {
      return !usual;
    } else {
      constexpr std::int64_t kLeast = sizeof(Integer) == 8   ? 5'000'000'000
                                      : sizeof(Integer) == 4 ? 100'000
                                                             : 0;
      const std::int64_t size = kLeast + ++count_;
      const auto number = static_cast<Integer>(std::is_signed_v<Integer> ? -size : size);
      if constexpr (std::is_same_v<T, Instant>) {
        return Instant{Duration{number}};
      } else {
        return T{number};
      }
    }
  }

  template <class T, std::size_t... kPlaces>
  bool fill_alternative(T& value, std::index_sequence<kPlaces...> /*places*/) {
    std::size_t& next = next_alternatives_[type_name<T>()];
    const std::size_t place = next % sizeof...(kPlaces);
    const bool is_done = ((place == kPlaces && fill(value.template emplace<kPlaces>(), "held")) || ...);
    if (is_done && next < sizeof...(kPlaces)) ++next;
    return next == sizeof...(kPlaces);
  }

  template <class T, auto... kMembers>
  bool fill_members(T& value, wire::Fields<kMembers...> /*all*/) {
    int wanted = shown_.contains(type_name<T>()) ? 1 : static_cast<int>(sizeof...(kMembers));
    bool is_done = true;
    ((is_done &= wanted-- <= 0 || fill_member<kMembers>(value)), ...);
    if (is_done) shown_.insert(type_name<T>());
    return is_done;
  }

  template <auto kMember, class T>
  bool fill_member(T& value) {
    if constexpr (std::is_member_pointer_v<decltype(kMember)>) {
      return fill(value.*kMember, member_name<kMember>());
    } else {
      return true;
    }
  }

  std::int64_t count_ = 0;
  std::set<std::string> shown_;
  std::map<std::string, std::size_t> next_alternatives_;
};

}  // namespace gangway::formats
