#pragma once

// How a struct maps to a Protocol Buffers message. Only the source files that hold schemas include this.
//
//   template <> struct Schema<Warning> : Fields<&Warning::signal, &Warning::lead> {};
//
// A member's place in the list, from 1, is its field number; so is an alternative's place in a std::variant.
// Add at the end, and put kRetired where a member is dropped. A member that is left out does not compile.

#include <boost/pfr/tuple_size.hpp>
#include <cstdint>
#include <optional>
#include <protozero/pbf_reader.hpp>
#include <protozero/pbf_writer.hpp>
#include <string>
#include <type_traits>
#include <utility>
#include <variant>
#include <vector>

#include "base/index_set.h"
#include "base/shared.h"
#include "base/time.h"
#include "base/units.h"
#include "wire/codec.h"

namespace gangway::wire {

template <auto... kMembers>
struct Fields {};
inline constexpr std::nullptr_t kRetired = nullptr;

template <class Message>
struct Schema;

template <>
struct Schema<IndexSet::Run> : Fields<&IndexSet::Run::first, &IndexSet::Run::last, &IndexSet::Run::step> {};

namespace detail {

using Tag = protozero::pbf_tag_type;

template <class T, template <class...> class Template>
inline constexpr bool kIs = false;
template <template <class...> class Template, class... Arguments>
inline constexpr bool kIs<Template<Arguments...>, Template> = true;

// Each type that travels as one varint, and the integer inside it.
template <class T>
  requires std::is_integral_v<T> || std::is_enum_v<T>
constexpr auto integer_in(T value) {
  if constexpr (std::is_enum_v<T>) {
    return static_cast<std::underlying_type_t<T>>(value);
  } else {
    return value;
  }
}
constexpr std::uint64_t integer_in(Bytes value) { return value.count; }
constexpr std::int64_t integer_in(Quantity value) { return value.thousandths; }
constexpr std::int64_t integer_in(Duration value) { return value.count(); }
constexpr std::int64_t integer_in(Instant value) { return value.time_since_epoch().count(); }

template <class T>
concept Varint = requires(T value) { integer_in(value); };

template <class T>
bool is_blank(const T& value) {
  if constexpr (Varint<T>) {
    return integer_in(value) == 0;
  } else if constexpr (requires { value.empty(); }) {
    return value.empty();
  } else {
    return false;
  }
}

template <class T, auto... kMembers>
constexpr void check_complete(Fields<kMembers...> /*fields*/) {
  constexpr std::size_t kListed = (std::size_t{0} + ... + std::is_member_pointer_v<decltype(kMembers)>);
  static_assert(kListed == boost::pfr::tuple_size_v<T>, "the schema must list every member");
}

// A list that may be absent goes in a message of its own, so that an empty one can be told from none.
template <class T>
inline constexpr bool kIsOptionalList = false;
template <class T>
inline constexpr bool kIsOptionalList<std::optional<std::vector<T>>> = true;

class Encoder {
 public:
  explicit Encoder(const std::string& buffer) : buffer_{buffer} {}

  template <class T>
  void body(protozero::pbf_writer& out, const T& message) {
    if constexpr (kIs<T, std::variant>) {
      std::visit([&](const auto& value) { field(out, static_cast<Tag>(message.index() + 1), value); },
                 message);
    } else if constexpr (std::is_same_v<T, IndexSet>) {
      field(out, 1, message.runs());
    } else {
      check_complete<T>(Schema<T>{});
      members(out, message, Schema<T>{});
    }
  }

 private:
  template <class T, auto... kMembers>
  void members([[maybe_unused]] protozero::pbf_writer& out, const T& message,
               Fields<kMembers...> /*fields*/) {
    [[maybe_unused]] Tag tag = 0;
    (member<kMembers>(out, ++tag, message), ...);
  }

  template <auto kMember, class T>
  void member(protozero::pbf_writer& out, Tag tag, const T& message) {
    if constexpr (std::is_member_pointer_v<decltype(kMember)>) {
      static const T kDefault{};
      if (!is_blank(message.*kMember) || !is_blank(kDefault.*kMember)) field(out, tag, message.*kMember);
    }
  }

  template <class T>
  void field(protozero::pbf_writer& out, Tag tag, const T& value) {
    if constexpr (Varint<T>) {
      if constexpr (std::is_signed_v<decltype(integer_in(value))>) {
        out.add_sint64(tag, integer_in(value));
      } else {
        out.add_uint64(tag, integer_in(value));
      }
    } else if constexpr (std::is_same_v<T, std::string>) {
      out.add_bytes(tag, value);
    } else if constexpr (kIsOptionalList<T>) {
      if (value && value->empty()) {
        out.add_bytes(tag, "", 0);
      } else if (value) {
        protozero::pbf_writer nested{out, tag};
        field(nested, 1, *value);
      }
    } else if constexpr (kIs<T, std::optional>) {
      if (value) field(out, tag, *value);
    } else if constexpr (kIs<T, Shared>) {
      if (value.is_set()) field(out, tag, *value);
    } else if constexpr (kIs<T, std::vector>) {
      for (const auto& element : value) field(out, tag, element);
    } else {
      const std::size_t before = buffer_.size();
      {
        protozero::pbf_writer nested{out, tag};
        body(nested, value);
      }
      // protozero drops a message with no fields, but that it is there can be all that it says.
      if (buffer_.size() == before) out.add_bytes(tag, "", 0);
    }
  }

  const std::string& buffer_;
};

// Throws protozero::exception on bad input.
class Decoder {
 public:
  template <class T>
  void body(protozero::pbf_reader in, T& message) {
    if constexpr (kIs<T, std::variant>) {
      require(in.next() && alternative(in, message, std::make_index_sequence<std::variant_size_v<T>>{}));
    } else if constexpr (std::is_same_v<T, IndexSet>) {
      std::vector<IndexSet::Run> runs;
      while (in.next(1)) field(in, runs);
      auto set = IndexSet::from_runs(std::move(runs));
      if (!set) throw protozero::exception{};
      message = std::move(*set);
    } else {
      members(in, message, Schema<T>{});
    }
  }

 private:
  static void require(bool condition) {
    if (!condition) throw protozero::exception{};
  }

  template <class T, std::size_t... kPlaces>
  bool alternative(protozero::pbf_reader& in, T& message, std::index_sequence<kPlaces...> /*places*/) {
    return ((in.tag() == kPlaces + 1 && (field(in, message.template emplace<kPlaces>()), true)) || ...);
  }

  template <class T, auto... kMembers>
  void members(protozero::pbf_reader& in, [[maybe_unused]] T& message, Fields<kMembers...> /*fields*/) {
    (clear_list<kMembers>(message), ...);
    while (in.next()) {
      [[maybe_unused]] Tag tag = 0;
      if (!((in.tag() == ++tag && member<kMembers>(in, message)) || ...)) in.skip();
    }
  }

  // Elements are appended as they come, so a list's default ones must go first.
  template <auto kMember, class T>
  static void clear_list(T& message) {
    if constexpr (std::is_member_pointer_v<decltype(kMember)>) {
      if constexpr (kIs<std::remove_cvref_t<decltype(message.*kMember)>, std::vector>)
        (message.*kMember).clear();
    }
  }

  template <auto kMember, class T>
  bool member(protozero::pbf_reader& in, T& message) {
    if constexpr (std::is_member_pointer_v<decltype(kMember)>) field(in, message.*kMember);
    return std::is_member_pointer_v<decltype(kMember)>;
  }

  template <class T>
  void field(protozero::pbf_reader& in, T& value) {
    if constexpr (Varint<T>) {
      require(in.wire_type() == protozero::pbf_wire_type::varint);
      using Integer = decltype(integer_in(value));
      const auto integer = static_cast<Integer>(
          std::is_signed_v<Integer> ? static_cast<std::uint64_t>(in.get_sint64()) : in.get_uint64());
      if constexpr (std::is_same_v<T, Instant>) {
        value = Instant{Duration{integer}};
      } else {
        value = T{integer};
      }
    } else if constexpr (kIsOptionalList<T>) {
      require(in.wire_type() == protozero::pbf_wire_type::length_delimited);
      value.emplace();
      for (protozero::pbf_reader list = in.get_message(); list.next(1);) field(list, *value);
    } else if constexpr (kIs<T, std::optional>) {
      field(in, value.emplace());
    } else if constexpr (kIs<T, Shared>) {
      std::remove_cvref_t<decltype(*value)> inner{};
      spend(sizeof inner);
      field(in, inner);
      value = std::move(inner);
    } else if constexpr (kIs<T, std::vector>) {
      spend(sizeof value.front());
      field(in, value.emplace_back());
    } else {
      require(in.wire_type() == protozero::pbf_wire_type::length_delimited);
      if constexpr (std::is_same_v<T, std::string>) {
        value = in.get_string();
      } else {
        body(in.get_message(), value);
      }
    }
  }

  // Two bytes can stand for a large struct, so a message's size alone does not bound its cost.
  void spend(std::size_t bytes) {
    require(bytes <= budget_);
    budget_ -= bytes;
  }

  std::size_t budget_ = std::size_t{256} << 20U;
};

}  // namespace detail

template <class Message>
void encode_to(std::string& out, const Message& message) {
  protozero::pbf_writer writer{out};
  detail::Encoder{out}.body(writer, message);
}

template <class Message>
Result<Message> decode(std::string_view bytes) {
  try {
    Message message{};
    detail::Decoder{}.body(protozero::pbf_reader{bytes.data(), bytes.size()}, message);
    return message;
  } catch (const protozero::exception&) {
    return fail(Fault::Invalid, "a message is damaged, or comes from a newer Gangway",
                "use the same version on both sides");
  }
}

}  // namespace gangway::wire

// Instantiates `encode` and `decode` for a type. Use it inside namespace gangway::wire.
// NOLINTBEGIN(bugprone-macro-parentheses)
#define GANGWAY_CODEC(Message)                           \
  template void encode_to(std::string&, const Message&); \
  template Result<Message> decode<Message>(std::string_view)
// NOLINTEND(bugprone-macro-parentheses)
