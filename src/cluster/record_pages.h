#pragma once

#include <array>
#include <map>
#include <memory>
#include <unordered_map>

#include "base/ids.h"

namespace gangway::cluster {

// Records by job id. Ids are nearly dense, so they index small pages, which finds one among millions with two
// or three reads of memory. A record never moves.
template <class Record>
class RecordPages {
 public:
  [[nodiscard]] Record* find(JobId id) const {
    const auto page = pages_.find(number(id) / kPageSize);
    return page == pages_.end() ? nullptr : page->second.records[number(id) % kPageSize].get();
  }

  Record& insert(JobId id, std::unique_ptr<Record> record) {
    Page& page = pages_[number(id) / kPageSize];
    if (page.count++ == 0) in_order_.emplace_hint(in_order_.end(), number(id) / kPageSize, &page);
    return *(page.records[number(id) % kPageSize] = std::move(record));
  }

  void erase(JobId id) {
    const auto page = pages_.find(number(id) / kPageSize);
    page->second.records[number(id) % kPageSize].reset();
    if (--page->second.count > 0) return;
    in_order_.erase(page->first);
    pages_.erase(page);
  }

  // By rising id.
  template <class Visit>
  void for_each(const Visit& visit) const {
    for (const auto& [place, page] : in_order_) {
      for (const std::unique_ptr<Record>& record : page->records) {
        if (record) visit(*record);
      }
    }
  }

 private:
  static constexpr std::uint64_t kPageSize = 64;

  struct Page {
    std::size_t count = 0;
    std::array<std::unique_ptr<Record>, kPageSize> records;
  };

  std::unordered_map<std::uint64_t, Page> pages_;
  std::map<std::uint64_t, const Page*> in_order_;
};

}  // namespace gangway::cluster
