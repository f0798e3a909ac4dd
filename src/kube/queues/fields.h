#pragma once

#include <initializer_list>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "kube/api/kinds.h"
#include "kube/objects/amounts.h"

// Reads an object that no schema or webhook may have checked.
namespace gangway::kube {

struct Findings {
  // The first that was found.
  std::string fault;
  std::vector<std::string> without_effect;

  [[nodiscard]] std::vector<Notice> notices(const ObjectRef& about) const;
};

using Words = std::initializer_list<std::string_view>;

// A value and the path to it. One that is absent reads as the default; so does one that is wrong, once it
// has been noted in the findings.
class Field {
 public:
  Field(JsonView value, std::string path, Findings& findings)
      : value_{value}, path_{std::move(path)}, findings_{&findings} {}

  Field operator[](std::string_view key) const;
  explicit operator bool() const { return static_cast<bool>(value_); }
  [[nodiscard]] JsonView json() const { return value_; }
  [[nodiscard]] bool has_failed() const { return !findings_->fault.empty(); }
  // For messages, where a name says more than the path.
  [[nodiscard]] Field known_as(std::string path) const { return {value_, std::move(path), *findings_}; }
  // A document that lies inside this one as text.
  [[nodiscard]] Field holding(JsonView value, std::string path) const {
    return {value, std::move(path), *findings_};
  }

  [[nodiscard]] std::vector<Field> items() const;
  [[nodiscard]] std::vector<std::pair<std::string_view, Field>> members() const;
  // A number or a flag is taken as it is written.
  [[nodiscard]] std::string text() const;
  [[nodiscard]] std::string required_text() const;
  [[nodiscard]] std::vector<std::string> texts() const;
  [[nodiscard]] Labels labels() const;
  [[nodiscard]] bool flag(bool otherwise) const;
  [[nodiscard]] std::optional<std::int32_t> integer(std::int32_t least) const;
  [[nodiscard]] std::optional<std::int64_t> quantity(std::string_view resource) const;
  // Zeros are kept, since a limit of none is a limit.
  [[nodiscard]] Needs amounts() const;
  // Its place among the words, of which the first is the default.
  [[nodiscard]] std::size_t one_of(Words words) const;

  void refuse(std::string_view problem, std::string_view fix) const;
  // Nothing is said of one that is absent or empty.
  void has_no_effect(std::string_view why) const;
  // Its other keys have no effect. One that looks like a slip for one of these may be a fault instead.
  enum class Slip : std::uint8_t { IsNoted, IsFault };
  void knows(Words keys, Slip slip = Slip::IsNoted) const;

 private:
  void refuse_as_not(std::string_view what, std::string_view fix) const;

  JsonView value_;
  std::string path_;
  Findings* findings_;
};

// In the core's names and units, each under the flavor if there is one.
Amounts to_amounts(const Needs& needs, std::string_view flavor = {});
// Zero if it has none.
std::int64_t count_in(const Needs& needs, std::string_view resource);

}  // namespace gangway::kube
