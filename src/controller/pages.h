#pragma once

#include <string>
#include <vector>

#include "wire/calls.h"

namespace gangway::controller {

// In a message.
std::size_t rough_size(const Job& job);

// Cuts a listing into frames that stay well under the limit of a message.
class PageWriter {
 public:
  explicit PageWriter(Instant now, std::string cluster_name = {})
      : page_{.now = now, .cluster_name = std::move(cluster_name)} {}

  // Steps that are too many for one page go ahead of their job, in pages of their own.
  void add(JobView view, std::vector<Step> steps);
  // Enough for one turn of the loop.
  [[nodiscard]] bool is_full() const;
  std::string frames_with_more() &&;
  std::string last_frames(std::vector<JobId> unknown) &&;

 private:
  void end_page(bool more);

  wire::JobPage page_;
  // Estimates: of the open page, and of all.
  std::size_t page_bytes_ = 0;
  std::size_t bytes_ = 0;
  std::string frames_;
};

}  // namespace gangway::controller
