#pragma once

#include <list>
#include <optional>
#include <string>
#include <string_view>
#include <unordered_map>

#include "store/store.h"

namespace gangway::controller {

// The scripts and environments used last, so that a job that starts soon after its submission, and the tasks
// of an array, need no read from the store.
class TextCache {
 public:
  static constexpr std::size_t kCapacity = std::size_t{2} << 20U;

  explicit TextCache(std::size_t capacity = kCapacity) : capacity_{capacity} {}

  void add(const store::Text& text);
  std::optional<Shared<std::string>> find(const std::string& digest);

 private:
  std::size_t capacity_;
  std::size_t bytes_ = 0;
  // The latest first.
  std::list<store::Text> texts_;
  std::unordered_map<std::string_view, std::list<store::Text>::iterator> places_;
};

}  // namespace gangway::controller
