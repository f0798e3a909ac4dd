#pragma once

#include <span>
#include <string>
#include <string_view>

#include "cli/slurm/listing.h"
#include "cli/slurm/listing_format.h"
#include "cli/slurm/listing_order.h"
#include "dialect/slurm/display.h"

namespace gangway::cli {

// What holds for a whole listing.
struct QueueContext {
  ClusterFacts& cluster;
  Instant now;
  slurm::Units units;
  bool expand_patterns = false;
};

struct QueueRow {
  const QueueContext& context;
  const JobView& view;
  const Job& job = view.job;
  // Set in a listing of steps.
  const Step* step = nullptr;
};

struct QueueField : FieldName {
  std::string (*text)(const QueueRow&) = nullptr;
  // Without it, rows sort by their text, with its numbers as numbers.
  void (*order)(const QueueRow&, SortKey&) = nullptr;
};

struct QueueFields {
  std::span<const QueueField> fields;
  // What "%all" stands for.
  std::string_view all;
};

QueueFields job_fields();
QueueFields step_fields();

}  // namespace gangway::cli
