#include "cli/map/inputs.h"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "base/spoken.h"
#include "base/text.h"
#include "cli/common/terminal.h"
#include "cli/map/input_source.h"

namespace gangway::cli::map {
namespace {

constexpr int kCombinationsAtOnce = 1024;

bool is_marker(std::string_view word) {
  return word == ":::" || word == "::::" || word == ":::+" || word == "::::+";
}

void append(Words& words, const Words& more) { words.insert(words.end(), more.begin(), more.end()); }

Result<std::vector<Source>> open_sources(Words& operands, const InputFormat& format) {
  std::vector<Source> sources;
  std::optional<Error> failure;
  const auto add = [&](Result<Source> source, bool is_linked) {
    if (source) sources.emplace_back(std::move(*source)).is_linked = is_linked;
    if (!source && !failure) failure = source.error();
  };
  for (const std::string& path : format.files) add(Source::of_file(path, format), false);
  const auto first = std::ranges::find_if(operands, is_marker);
  for (auto marker = first; marker != operands.end();) {
    const auto next = std::find_if(marker + 1, operands.end(), is_marker);
    const Words words{marker + 1, next};
    if (!marker->starts_with("::::")) {
      add(Source::of_words(words, format), marker->ends_with('+'));
    } else if (words.empty()) {
      return fail(Fault::Invalid, "no file follows " + *marker, "name one, or - for standard input");
    } else {
      for (const std::string& path : words) add(Source::of_file(path, format), marker->ends_with('+'));
    }
    marker = next;
  }
  operands.erase(first, operands.end());
  if (sources.empty() && !failure) add(Source::of_file("-", format), false);
  if (failure) return fail(*failure);
  return sources;
}

}  // namespace

Inputs::Inputs() = default;
Inputs::~Inputs() = default;
Inputs::Inputs(Inputs&&) noexcept = default;

Result<Inputs> Inputs::open(Words& operands, const InputFormat& format) {
  auto sources = open_sources(operands, format);
  if (!sources) return fail(sources.error());
  Inputs inputs;
  inputs.rows_per_task_ = format.rows_per_task;
  for (Source& source : *sources) {
    while (format.has_header && source.rows.empty() && !source.has_ended()) {
      if (auto read = source.read(); !read) return fail(read.error());
    }
    if (!format.has_header || source.rows.empty()) continue;
    append(inputs.column_names_, source.rows.front());
    source.rows.pop_front();
  }
  if (sources->size() == 1) {
    inputs.only_ = std::make_unique<Source>(std::move(sources->front()));
  } else if (auto held = inputs.hold_all(*sources, format.links_sources); !held) {
    return fail(held.error());
  }
  return inputs;
}

Result<> Inputs::hold_all(std::vector<Source>& sources, bool links_all) {
  for (Source& source : sources) {
    while (!source.has_ended()) {
      if (auto read = source.read(); !read) return read;
    }
    if (held_.empty() || !(source.is_linked || links_all)) {
      held_.emplace_back(source.rows.begin(), source.rows.end());
      continue;
    }
    // :::+ stops with the shorter, and --link goes round it again.
    std::vector<Words>& rows = held_.back();
    const std::size_t shorter = std::min(rows.size(), source.rows.size());
    const std::size_t count =
        source.is_linked || shorter == 0 ? shorter : std::max(rows.size(), source.rows.size());
    std::vector<Words> linked;
    for (std::size_t row = 0; row < count; ++row)
      append(linked.emplace_back(rows[row % rows.size()]), source.rows[row % source.rows.size()]);
    rows = std::move(linked);
  }
  places_.resize(held_.size());
  has_ended_ = std::ranges::any_of(held_, [](const auto& rows) { return rows.empty(); });
  return {};
}

// Rows that came with the header are there without a read.
int Inputs::descriptor() const { return only_ && only_->rows.empty() ? only_->stream_descriptor() : -1; }

void Inputs::give(Words row, const Take& take) {
  if (rows_per_task_ == 1 && row.size() < expected_columns_) {
    print_error(fmt::format(
        "gangway map: '{:.80}' has {}, so the command's column {} is left empty; check the row, and --colsep",
        join(row, " "), counted(std::ssize(row), "column"), std::exchange(expected_columns_, 0)));
  }
  if (rows_per_task_ <= 1) return take(rows_per_task_ == 0 ? Words{} : std::move(row));
  append(gathered_, row);
  if (++gathered_rows_ < rows_per_task_) return;
  gathered_rows_ = 0;
  take(std::exchange(gathered_, {}));
}

// The last source changes fastest.
void Inputs::give_combinations(const Take& take) {
  for (int given = 0; given < kCombinationsAtOnce && !has_ended_; ++given) {
    Words row;
    for (std::size_t source = 0; source < held_.size(); ++source) append(row, held_[source][places_[source]]);
    give(std::move(row), take);
    std::size_t source = held_.size();
    while (source > 0 && ++places_[source - 1] == held_[source - 1].size()) places_[--source] = 0;
    has_ended_ = source == 0;
  }
}

Result<> Inputs::read(const Take& take) {
  Result<> outcome;
  if (only_) {
    if (only_->rows.empty() && !only_->has_ended()) outcome = only_->read();
    for (; !only_->rows.empty(); only_->rows.pop_front()) give(std::move(only_->rows.front()), take);
    has_ended_ = only_->has_ended();
  } else {
    give_combinations(take);
  }
  if (has_ended_ && outcome && std::exchange(gathered_rows_, 0) > 0) take(std::move(gathered_));
  return outcome;
}

}  // namespace gangway::cli::map
