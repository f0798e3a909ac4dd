#include "dialect/pbs/resources.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "base/limits.h"
#include "base/text.h"

namespace gangway::pbs {
namespace {

using Type = BuiltIn::Type;

constexpr auto kBuiltIns = std::to_array<BuiltIn>({
    {"select", Type::Text, false, "the chunks: [N:]NAME=VALUE[:NAME=VALUE...][+...]"},
    {"place", Type::Text, false, "[free, pack, scatter or vscatter][:excl, exclhost or shared][:group=NAME]"},
    {"walltime", Type::Duration, false, "how long the job may run"},
    {"min_walltime", Type::Duration, false, "the least time to which it may be shrunk to fit a gap"},
    {"max_walltime", Type::Duration, false, "the most time, for a job that may be shrunk"},
    {"ncpus", Type::Count, true, "CPUs"},
    {"mem", Type::Size, true, "memory"},
    {"ngpus", Type::Count, true, "GPUs"},
    {"mpiprocs", Type::Count, true, "lines in $PBS_NODEFILE"},
    {"ompthreads", Type::Count, true, "$OMP_NUM_THREADS and $NCPUS"},
    {"host", Type::Text, true, "the node"},
    {"vnode", Type::Text, true, "the node"},
    {"nodes", Type::Text, false, "the old form: N[:ppn=M][:gpus=G][:LABEL...][+...][#excl]"},
    {"procs", Type::Count, false, "Torque's: so many CPUs on any nodes"},
    {"pmem", Type::Size, false, "memory for each CPU of a chunk that names none"},
    {"pvmem", Type::Size, false, "the address space of each process"},
    {"pcput", Type::Duration, false, "the CPU time of each process"},
    {"file", Type::Size, false, "the largest file that it may write"},
    {"software", Type::Text, false, "a note that listings show"},
    {"site", Type::Text, false, "a note that listings show"},
    {"vmem", Type::Size, true, "the address space of all its processes on the node"},
    {"cput", Type::Duration, false, "the CPU time of all its processes"},
    {"soft_walltime", Type::Duration, false,
     "for operators: how long it is expected to run; it is not stopped then"},
    {"arch", Type::Text, true},
    {"nice", Type::Text},
});

bool is_resource_name(std::string_view name) {
  const auto is_letter = [](char c) { return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z'); };
  return !name.empty() && is_letter(name.front()) && std::ranges::all_of(name, [&](char c) {
    return is_letter(c) || (c >= '0' && c <= '9') || c == '_' || c == '-';
  });
}

tl::unexpected<Refusal> refuse_resource(std::string_view name, std::string_view value, std::string_view fix) {
  return refuse_value(fmt::format("{}{}", kResourcePrefix, name), value, fix);
}

// `blamed` is the resource that the user typed it in.
Checked<std::string> checked_value(std::string_view name, std::string_view value, std::string_view blamed) {
  const BuiltIn* known = find_built_in(name);
  switch (known == nullptr ? Type::Text : known->type) {
    case Type::Count:
      if (const auto count = parse_number<std::uint32_t>(value); count && *count <= kMaxArrayTasks)
        return std::to_string(*count);
      return refuse_resource(blamed, value,
                             fmt::format("{} is a whole number up to {}", name, kMaxArrayTasks));
    case Type::Size:
      if (const auto size = parse_size(value)) return size_text(*size);
      return refuse_resource(blamed, value,
                             fmt::format("{} is a whole number and a unit, as in 1536mb", name));
    case Type::Duration:
      if (const auto length = parse_duration(value)) return duration_text(*length);
      return refuse_resource(blamed, value, fmt::format("write {} as HOURS:MINUTES:SECONDS", name));
    case Type::Text: break;
  }
  if (value.empty()) return refuse_resource(blamed, name, "give it a value");
  return std::string{value};
}

Checked<std::uint32_t> checked_count(std::string_view text, std::string_view blamed) {
  const auto count = parse_number<std::uint32_t>(text);
  if (count && *count > 0 && *count <= kMaxArrayTasks) return *count;
  return refuse_resource(blamed, text, fmt::format("a count is from 1 to {}", kMaxArrayTasks));
}

// So that `parse_chunk` reads the value back.
std::string escaped_in_chunk(std::string_view value) {
  std::string text;
  for (const char letter : value) {
    const bool is_quote = letter == '"' || letter == '\'';
    if (letter == ':' || (is_quote && (text.empty() || text.back() == '\\'))) text += '\\';
    text += letter;
  }
  return text;
}

Checked<Chunk> parse_chunk(std::string_view text) {
  auto parts = parse_assignments(text, ':');
  if (!parts || parts->empty()) return refuse_resource("select", text, "write a chunk as 2:ncpus=4:mem=1gb");
  Chunk chunk;
  for (const Assignment& part : *parts) {
    if (!part.value && &part == &parts->front() && !is_resource_name(part.name)) {
      const auto count = checked_count(part.name, "select");
      if (!count) return refuse(count.error());
      chunk.count = *count;
      continue;
    }
    if (!part.value || !is_resource_name(part.name))
      return refuse_resource("select", part.name, "write each resource as NAME=VALUE");
    if (const BuiltIn* known = find_built_in(part.name); known != nullptr && !known->is_in_chunks) {
      return refuse(
          Status::BadValue, "Resource invalid in \"select\" specification: " + part.name,
          fmt::format("{0} is for the whole job; give it as -l {0}={1:.80}", part.name, *part.value));
    }
    if (chunk.resources.find(part.name)) return refuse_resource("select", text, part.name + " comes twice");
    if (part.value->ends_with('\\'))
      return refuse_resource("select", *part.value, "leave out the last backslash");
    const auto value = checked_value(part.name, *part.value, "select");
    if (!value) return refuse(value.error());
    chunk.resources.set(part.name, *value);
  }
  return chunk;
}

Checked<Place> parse_place(std::string_view text) {
  using enum Place::Arrangement;
  constexpr std::string_view kGroup = "group=";
  Place place;
  int arrangements = 0;
  int sharings = 0;
  for (const std::string_view word : split(text, ':')) {
    if (word == "free" || word == "pack" || word == "scatter" || word == "vscatter") {
      place.arrangement = word == "free" ? Free : word == "pack" ? Pack : Scatter;
      ++arrangements;
    } else if (word == "excl" || word == "exclhost" || word == "shared") {
      place.is_exclusive = word != "shared";
      ++sharings;
    } else if (word.starts_with(kGroup) && is_resource_name(word.substr(kGroup.size()))) {
      place.group = word.substr(kGroup.size());
    } else {
      return refuse_resource("place", word, fmt::format("write {}", find_built_in("place")->help));
    }
  }
  if (arrangements > 1 || sharings > 1)
    return refuse_resource("place", text, "two of its words contradict each other");
  // Every node is a host of its own.
  if (place.group == "host" || place.group == "vnode") place = {Pack, place.is_exclusive};
  return place;
}

// "2:ppn=4:fast" or "n7:ppn=2".
Checked<Chunk> parse_node_spec(std::string_view text) {
  const auto parts = parse_assignments(text, ':');
  if (!parts || parts->empty()) return refuse_resource("nodes", text, "write it as 2:ppn=4");
  Chunk chunk;
  chunk.resources.set("ncpus", "1");
  std::uint64_t per_rank = 1;
  for (const Assignment& part : *parts) {
    const bool is_first = &part == &parts->front();
    if (!part.value && is_first && part.name.find_first_not_of("0123456789") == std::string::npos) {
      const auto count = checked_count(part.name, "nodes");
      if (!count) return refuse(count.error());
      chunk.count = *count;
    } else if (!part.value) {
      is_first ? chunk.resources.set("host", part.name) : chunk.resources.set(part.name, "True");
    } else if (part.name == "ppn" || part.name == "ncpus" || part.name == "cpp") {
      const auto count = checked_count(*part.value, "nodes");
      if (!count) return refuse(count.error());
      if (part.name == "ppn") chunk.resources.set("mpiprocs", std::to_string(*count));
      if (part.name != "ppn") per_rank = *count;
    } else {
      const std::string name = part.name == "gpus" ? "ngpus" : part.name;
      if (const BuiltIn* known = find_built_in(name); known != nullptr && !known->is_in_chunks)
        return refuse_resource("nodes", text,
                               name + " is for the whole job; put a comma before it, not a colon");
      const auto value = checked_value(name, *part.value, "nodes");
      if (!value) return refuse(value.error());
      chunk.resources.set(name, *value);
    }
  }
  chunk.resources.set("ncpus",
                      std::to_string(std::min<std::uint64_t>(per_rank * chunk.ranks(), kMaxArrayTasks)));
  return chunk;
}

template <class Parse>
Checked<std::vector<Chunk>> parse_chunks(std::string_view text, std::string_view blamed, const Parse& parse) {
  std::vector<Chunk> chunks;
  std::uint64_t ranks = 0;
  for (const std::string_view part : split(text, '+')) {
    Checked<Chunk> chunk = parse(part);
    if (!chunk) return refuse(chunk.error());
    ranks += std::uint64_t{chunk->count} * std::max(chunk->ranks(), 1U);
    if (ranks > kMaxArrayTasks)
      return refuse_resource(blamed, text,
                             fmt::format("a job has at most {} chunks and ranks", kMaxArrayTasks));
    chunks.push_back(std::move(*chunk));
  }
  return chunks;
}

// Without select, an amount is for the whole job, and its chunks share it evenly.
void deal_to_chunks(const BuiltIn& resource, std::string_view value, std::vector<Chunk>& chunks) {
  std::uint64_t count = 0;
  for (const Chunk& chunk : chunks) count += chunk.count;
  const auto share_of = [count](std::uint64_t total) { return (total + count - 1) / count; };
  std::string share{value};
  if (count > 1 && resource.type == Type::Size) {
    share = size_text(Size::of({share_of(parse_size(value).value_or(Size{}).bytes.count >> 10U) << 10U}));
  } else if (resource.type == Type::Count && resource.name != "ompthreads") {
    share = std::to_string(share_of(parse_number<std::uint32_t>(value).value_or(0)));
  }
  for (Chunk& chunk : chunks) {
    const bool is_default = resource.name == "ncpus" && chunk.cpus() == 1;
    if (is_default || !chunk.resources.find(resource.name)) chunk.resources.set(resource.name, share);
  }
}

Checked<Layout> convert_old_forms(const ResourceList& list) {
  Layout layout{.chunks = {Chunk{}}, .place_text = "pack"};
  layout.chunks.front().resources.set("ncpus", "1");
  if (const auto nodes = list.find("nodes")) {
    const std::size_t mark = std::min(nodes->find('#'), nodes->size());
    auto chunks = parse_chunks(nodes->substr(0, mark), "nodes", parse_node_spec);
    if (!chunks) return refuse(chunks.error());
    layout.chunks = std::move(*chunks);
    const std::string_view sharing = nodes->substr(mark);
    if (!sharing.empty() && sharing != "#excl" && sharing != "#shared")
      return refuse_resource("nodes", sharing, "end it with #excl, #shared or neither");
    layout.place_text = mark == nodes->size() ? "scatter" : fmt::format("scatter:{}", sharing.substr(1));
  } else if (const auto procs = list.find("procs")) {
    const auto count = checked_count(*procs, "procs");
    if (!count) return refuse(count.error());
    layout.chunks.front().count = *count;
    layout.place_text = "free";
  }
  for (const auto& [name, value] : list.entries) {
    if (const BuiltIn* known = find_built_in(name); known != nullptr && known->is_in_chunks)
      deal_to_chunks(*known, value, layout.chunks);
  }
  layout.select = select_text(layout.chunks);
  return layout;
}

Checked<Layout> read_select(const ResourceList& list) {
  for (const auto& [name, value] : list.entries) {
    const BuiltIn* known = find_built_in(name);
    if (name == "nodes" || name == "procs") {
      return refuse(Status::NodesWithSelect, "Cannot be used with select or place: " + name,
                    "write nodes=2:ppn=4 as select=2:ncpus=4:mpiprocs=4 with place=scatter");
    }
    if (known != nullptr && known->is_in_chunks) {
      return refuse(Status::ResourceOutsideSelect,
                    R"("-lresource=" cannot be used with "select" or "place", resource is: )" + name,
                    fmt::format("put it in the chunk, as in select=1:{}={:.80}", name, value));
    }
  }
  const std::string_view select = list.find("select").value_or("1:ncpus=1");
  return parse_select(select).map([&](std::vector<Chunk> chunks) {
    return Layout{.chunks = std::move(chunks),
                  .select = std::string{select},
                  .place_text = std::string{list.find("place").value_or("free")}};
  });
}

}  // namespace

ResourceList recorded_resources(const DialectRecord& record) {
  ResourceList list;
  for (const auto& [key, value] : record.entries) {
    if (key.starts_with(kResourcePrefix) && !value.empty())
      list.entries.push_back({key.substr(kResourcePrefix.size()), value});
  }
  return list;
}

std::span<const BuiltIn> built_in_resources() { return kBuiltIns; }

const BuiltIn* find_built_in(std::string_view name) {
  const auto* found = std::ranges::find(kBuiltIns, name, &BuiltIn::name);
  return found == kBuiltIns.end() ? nullptr : found;
}

bool is_idle_resource(std::string_view name, std::string_view value) {
  const BuiltIn* known = find_built_in(name);
  return known != nullptr && known->help.empty() && !(name == "arch" && value == "linux");
}

Checked<std::vector<DialectRecord::Entry>> parse_resources(std::string_view list) {
  const auto parts = parse_assignments(list);
  if (!parts || parts->empty())
    return refuse_option('l', list, "write NAME=VALUE[,NAME=VALUE...], and close each quote");
  std::vector<DialectRecord::Entry> resources;
  for (const Assignment& part : *parts) {
    if (!part.value || !is_resource_name(part.name))
      return refuse_option('l', part.name, "write each resource as NAME=VALUE");
    auto value = checked_value(part.name, *part.value, part.name);
    if (!value) return refuse(value.error());
    resources.push_back({part.name, std::move(*value)});
  }
  return resources;
}

std::uint32_t Chunk::number_of(std::string_view name, std::uint32_t otherwise) const {
  return parse_number<std::uint32_t>(resources.find(name).value_or("")).value_or(otherwise);
}

Size Chunk::size_of(std::string_view name) const {
  return parse_size(resources.find(name).value_or("")).value_or(Size{});
}

Checked<std::vector<Chunk>> parse_select(std::string_view text) {
  return parse_chunks(text, "select", parse_chunk);
}

std::string select_text(const std::vector<Chunk>& chunks) {
  std::string text;
  for (const Chunk& chunk : chunks) {
    text += fmt::format("{}{}", text.empty() ? "" : "+", chunk.count);
    for (const auto& [name, value] : chunk.resources.entries)
      text += fmt::format(":{}={}", name, escaped_in_chunk(value));
  }
  return text;
}

Checked<Layout> layout_of(const ResourceList& list) {
  Checked<Layout> layout =
      list.find("select") || list.find("place") ? read_select(list) : convert_old_forms(list);
  if (!layout) return layout;
  auto place = parse_place(layout->place_text);
  if (!place) return refuse(place.error());
  layout->place = std::move(*place);
  const auto per_cpu = parse_size(list.find("pmem").value_or(""));
  for (Chunk& chunk : layout->chunks) {
    if (!per_cpu || chunk.resources.find("mem")) continue;
    Size memory;
    memory.add(*per_cpu, chunk.cpus());
    chunk.resources.set("mem", size_text(memory));
  }
  return layout;
}

}  // namespace gangway::pbs
