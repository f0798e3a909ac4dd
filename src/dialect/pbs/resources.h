#pragma once

// The -l list: chunks, their arrangement, and what belongs to the whole job.

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "dialect/pbs/refusal.h"
#include "dialect/pbs/values.h"
#include "model/program.h"

namespace gangway::pbs {

// Resources by name, as text. An empty value is one that has been taken back.
using ResourceList = DialectRecord;

// A job's record keeps its list under names that begin so.
inline constexpr std::string_view kResourcePrefix = "Resource_List.";
ResourceList recorded_resources(const DialectRecord& record);

struct BuiltIn {
  enum class Type : std::uint8_t { Count, Size, Duration, Text };
  std::string_view name;
  Type type = Type::Text;
  bool is_in_chunks = false;
  // Empty for one that has no effect.
  std::string_view help;
};
std::span<const BuiltIn> built_in_resources();
// Null for a site's own resource.
const BuiltIn* find_built_in(std::string_view name);
// It has no effect, and does not ask for what happens anyway.
bool is_idle_resource(std::string_view name, std::string_view value);

// Sizes and durations come out as listings show them.
Checked<std::vector<DialectRecord::Entry>> parse_resources(std::string_view list);

// Like bundles of resources, each of which comes from one host.
struct Chunk {
  std::uint32_t count = 1;
  ResourceList resources;

  [[nodiscard]] std::uint32_t number_of(std::string_view name, std::uint32_t otherwise = 0) const;
  [[nodiscard]] Size size_of(std::string_view name) const;
  [[nodiscard]] std::uint32_t cpus() const { return number_of("ncpus", 1); }
  [[nodiscard]] std::uint32_t ranks() const { return number_of("mpiprocs", cpus() > 0 ? 1 : 0); }
  [[nodiscard]] std::uint32_t threads() const { return number_of("ompthreads", cpus()); }
};
Checked<std::vector<Chunk>> parse_select(std::string_view text);
std::string select_text(const std::vector<Chunk>& chunks);

struct Place {
  enum class Arrangement : std::uint8_t { Free, Pack, Scatter };
  Arrangement arrangement = Arrangement::Free;
  bool is_exclusive = false;
  std::string group;
};

// A list with its old forms turned into select and place.
struct Layout {
  std::vector<Chunk> chunks;
  Place place;
  std::string select;
  std::string place_text;
};
Checked<Layout> layout_of(const ResourceList& list);

}  // namespace gangway::pbs
