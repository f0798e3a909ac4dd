#include <fmt/core.h>

#include <algorithm>
#include <unordered_map>

#include "base/text.h"
#include "cli/slurm/commands.h"
#include "cli/slurm/listing_json.h"
#include "cli/slurm/scontrol_records.h"
#include "cli/slurm/sinfo_fields.h"
#include "cli/slurm/sinfo_options.h"
#include "model/member_clusters.h"

namespace gangway::cli {
namespace {

// Of the columns of names in the default formats, which grow to hold the longest.
struct NameWidths {
  std::size_t partition = 9;
  std::size_t node = 9;
};

std::string default_format(const NodeOptions& options, NameWidths widths) {
  const std::string partition = fmt::format("%{}P %.5a %.10l ", widths.partition);
  if (options.summarize) return partition + "%.16F %N";
  if (options.each_node) {
    return fmt::format("%{}N %.6D %.{}P {}", widths.node, widths.partition,
                       options.is_long ? "%.11T %4c %.8z %.6m %.8d %.6w %.8f %20E" : "%6t");
  }
  if (options.wants_reasons) return options.is_long ? "%20E %12U %19H %6t %N" : "%20E %9u %19H %N";
  return partition + (options.is_long ? "%.10s %.4r %.8h %.10g %.6D %.11T %N" : "%.6D %.6t %N");
}

Format format_of(const NodeOptions& options, NameWidths widths = {}) {
  const FieldNames names = field_names(node_fields());
  if (options.named_format) return parse_named_format(*options.named_format, names, kAllNodeFields);
  return parse_letter_format(options.letter_format.value_or(default_format(options, widths)), names,
                             kAllNodeFields);
}

NameWidths widths_for(const std::vector<NodeRow>& rows, bool each_node) {
  NameWidths widths;
  for (const NodeRow& row : rows) {
    widths.partition = std::max(widths.partition, partition_label(row).size());
    if (each_node) widths.node = std::max(widths.node, node_list(row).size());
  }
  return widths;
}

// Slurm passes over the terms that it does not know.
std::vector<SortTerm> sort_terms(std::string_view list) {
  std::vector<SortTerm> terms;
  for (const std::string& part : split_list(list)) {
    const auto parsed = parse_sort(part, field_names(node_fields()));
    if (parsed) terms.insert(terms.end(), parsed->begin(), parsed->end());
    if (!parsed)
      advise("sinfo", fmt::format("cannot sort by '{}'; 'sinfo --helpformat' lists the letters", part));
  }
  return terms;
}

class NodeListing {
 public:
  NodeListing(const NodeOptions& options, NodeSelection selection)
      : options_{options},
        selection_{std::move(selection)},
        format_{format_of(options)},
        sort_{sort_terms(*options.sort)} {
    for (const std::string& unknown : format_.unknown) {
      options.named_format ? print_slurm_error("sinfo", "Invalid job format specification: " + unknown)
                           : print_error("Invalid node format specification: " + unknown);
    }
  }

  Result<> print_once() const {
    ClusterFacts facts;
    const auto& info = facts.info_with_nodes();
    if (!info) return call_failure("slurm_load_partitions", info.error());
    const std::vector<std::string> clusters = listed_clusters(options_.clusters, facts);
    if (options_.json) {
      print_json(info->cluster, as_recorded(clusters, info->cluster.policy));
      return {};
    }
    if (!options_.no_header && (options_.is_long || options_.interval)) print(date_line());
    if (options_.wants_reservations) {
      if (options_.clusters) print_line("CLUSTER: " + join(clusters, ","));
      print(scontrol::reservation_table(*info, !options_.no_header));
      return {};
    }
    if (clusters.empty()) print_rows(rows_of(facts, info->cluster, {}));
    for (const std::string& name : clusters) {
      print_line((name == clusters.front() ? "CLUSTER: " : "\nCLUSTER: ") + name);
      print_rows(rows_of(facts, info->cluster, as_recorded({name}, info->cluster.policy)));
    }
    return {};
  }

 private:
  [[nodiscard]] bool shows_partition_names() const {
    return std::ranges::any_of(format_.columns, [](const Format::Column& column) {
      return node_fields()[column.field].heading == "PARTITION";
    });
  }

  // Nodes with equal texts share a row.
  [[nodiscard]] std::string likeness(const NodeRow& single) const {
    std::string text;
    for (const Format::Column& column : format_.columns) {
      const NodeField& field = node_fields()[column.field];
      if (field.splits == Splits::Always || (field.splits == Splits::IfExact && options_.exact)) {
        text += field.text(single) + '\0';
      }
    }
    return text;
  }

  [[nodiscard]] bool wants(const NodeView& node, const std::vector<std::string>& clusters) const {
    return selection_.wants(node) && (clusters.empty() || contains(clusters, node.cluster));
  }

  std::vector<NodeRow> rows_of(ClusterFacts& facts, const ClusterView& cluster,
                               const std::vector<std::string>& clusters) const {
    std::vector<NodeRow> rows;
    std::unordered_map<std::string, std::size_t> places;
    for (const Partition& partition : cluster.policy.partitions) {
      if (!selection_.wants(partition)) continue;
      NodeRow single{&facts, {.convert = !options_.no_convert}, &partition};
      for (const NodeView& node : cluster.nodes) {
        if (!contains(node.partitions, partition.name) || !wants(node, clusters)) continue;
        single.nodes = {&node};
        const std::size_t place = options_.each_node
                                      ? rows.size()
                                      : places.try_emplace(likeness(single), rows.size()).first->second;
        place == rows.size() ? rows.push_back(single) : rows[place].nodes.push_back(&node);
      }
      if (single.nodes.empty() && !options_.each_node && shows_partition_names()) rows.push_back(single);
    }
    // Partitions overlap. The nodes' addresses rise in the order of node lists.
    for (NodeRow& row : rows) {
      std::ranges::sort(row.nodes);
      row.nodes.erase(std::unique(row.nodes.begin(), row.nodes.end()), row.nodes.end());
    }
    return rows;
  }

  [[nodiscard]] SortKey sort_key(const NodeRow& row) const {
    SortKey key;
    for (const SortTerm& term : sort_) {
      const NodeField& field = node_fields()[term.field];
      key.add_term(term, [&] {
        if (term.as_configured && field.heading == "PARTITION") {
          key.add_number(row.partition - row.cluster->info()->cluster.policy.partitions.data());
        } else {
          field.order != nullptr ? field.order(row, key) : key.add_numbered_text(field.text(row));
        }
      });
    }
    return key;
  }

  void print_rows(const std::vector<NodeRow>& rows) const {
    const Format format = format_of(options_, widths_for(rows, options_.each_node));
    SortedLines lines;
    for (const NodeRow& row : rows) {
      std::string line;
      format.append_line(line, [&](std::size_t field) { return node_fields()[field].text(row); });
      lines.add(sort_key(row), line);
    }
    if (!options_.no_header) print(format.heading_line(field_names(node_fields())));
    for (const std::string_view line : lines.in_order()) print(line);
  }

  void print_json(const ClusterView& cluster, const std::vector<std::string>& clusters) const {
    std::vector<std::string> elements;
    for (const NodeView& node : cluster.nodes) {
      const auto has_node = [&](const Partition& partition) {
        return selection_.wants(partition) && contains(node.partitions, partition.name);
      };
      const bool is_in_partition =
          !options_.partitions || std::ranges::any_of(cluster.policy.partitions, has_node);
      if (is_in_partition && wants(node, clusters)) elements.push_back(node_json(node));
    }
    print_json_listing("nodes", std::vector<std::string_view>{elements.begin(), elements.end()});
  }

  const NodeOptions& options_;
  NodeSelection selection_;
  // With the least widths for names.
  Format format_;
  std::vector<SortTerm> sort_;
};

Result<> run(const NodeOptions& options) {
  const auto interval = parse_number<std::uint32_t>(options.interval.value_or(""));
  if (options.interval && interval.value_or(0) == 0) {
    return listing_error("Error: invalid entry for --iterate=" + *options.interval,
                         "give a number of seconds, from 1");
  }
  auto selection = NodeSelection::parse(options);
  if (!selection) return fail(selection.error());
  if (ClusterFacts facts; options.clusters) {
    if (auto checked = check_clusters("sinfo", *options.clusters, facts); !checked) return checked;
  }
  const NodeListing listing{options, std::move(*selection)};
  return repeat_listing(interval, [&] { return listing.print_once(); });
}

}  // namespace

int sinfo_main(int argc, char** argv) { return run_listing("sinfo", read_node_options(argc, argv), run); }

}  // namespace gangway::cli
