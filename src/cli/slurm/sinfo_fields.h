#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "cli/slurm/listing.h"
#include "cli/slurm/listing_format.h"
#include "cli/slurm/listing_order.h"
#include "dialect/slurm/display.h"

namespace gangway::cli {

// A line of sinfo: nodes that are alike in what the format shows.
struct NodeRow {
  ClusterFacts* cluster = nullptr;
  slurm::Units units;
  // The first, where the format does not tell partitions apart.
  const Partition* partition = nullptr;
  // In the order of node lists. Empty for a partition with no node to show.
  std::vector<const NodeView*> nodes;
};

// When nodes that differ in a field get lines of their own.
enum class Splits : std::uint8_t { Never, Always, IfExact };

struct NodeField : FieldName {
  Splits splits = Splits::Never;
  std::string (*text)(const NodeRow&) = nullptr;
  // Without it, rows sort by their text, with its numbers as numbers.
  void (*order)(const NodeRow&, SortKey&) = nullptr;
};

std::span<const NodeField> node_fields();

// What "%all" stands for.
inline constexpr std::string_view kAllNodeFields =
    "%a|%b|%c|%d|%e|%f|%g|%h|%l|%m|%n|%o|%p|%r|%s|%t|%u|%v|%w|%z|%A |%B |%C |%D |%E |%F |%G |%H |%I |%L |%M "
    "|%N |%O |%P |%R |%S |%T |%U |%V |%X |%Y |%Z ";

// With a '*' after the default one.
std::string partition_label(const NodeRow& row);
std::string node_list(const NodeRow& row);

}  // namespace gangway::cli
