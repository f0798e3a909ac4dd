#pragma once

#include <memory>
#include <utility>

namespace gangway {

// An immutable value that copies share. One that was never set reads as T{} and takes no heap memory.
template <class T>
class Shared {
 public:
  Shared() = default;
  Shared(T value) : value_{std::make_shared<const T>(std::move(value))} {}  // NOLINT(*-explicit-*)

  const T& operator*() const {
    static const T kUnset{};
    return value_ ? *value_ : kUnset;
  }
  const T* operator->() const { return &**this; }

  [[nodiscard]] bool is_set() const { return value_ != nullptr; }
  [[nodiscard]] bool is_only_copy() const { return value_.use_count() == 1; }
  [[nodiscard]] bool shares_with(const Shared& other) const { return value_ == other.value_; }

  // Replaces the value with an edited copy; other holders keep the old one.
  template <class Edit>
  void edit(const Edit& change) {
    T copy = **this;
    change(copy);
    *this = Shared{std::move(copy)};
  }

 private:
  std::shared_ptr<const T> value_;
};

}  // namespace gangway
