#include "controller/text_cache.h"

namespace gangway::controller {
namespace {

// With its digest and its place in the list and the index.
std::size_t cost_of(const store::Text& text) { return text.body->size() + 320; }

}  // namespace

void TextCache::add(const store::Text& text) {
  if (find(text.digest) || cost_of(text) > capacity_) return;
  texts_.push_front(text);
  places_.emplace(texts_.front().digest, texts_.begin());
  bytes_ += cost_of(text);
  while (bytes_ > capacity_) {
    bytes_ -= cost_of(texts_.back());
    places_.erase(texts_.back().digest);
    texts_.pop_back();
  }
}

std::optional<Shared<std::string>> TextCache::find(const std::string& digest) {
  if (digest.empty()) return Shared<std::string>{};
  const auto place = places_.find(digest);
  if (place == places_.end()) return std::nullopt;
  texts_.splice(texts_.begin(), texts_, place->second);
  return place->second->body;
}

}  // namespace gangway::controller
