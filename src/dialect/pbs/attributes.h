#pragma once

// Jobs as PBS's listings see them: a job, an array as a whole or one subjob, with a state and attributes.

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "model/explanation.h"
#include "model/job.h"

namespace gangway::pbs {

// In Program::record: the options of qsub that had no effect.
inline constexpr std::string_view kIdleKey = "No_Effect";
inline constexpr std::string_view kReserveKey = "create_resv_from_job";
// Set by qdel -x: once it has finished, PBS's commands do not know it.
inline constexpr std::string_view kUnlistedKey = "Unlisted";

struct Attribute {
  enum class Shape : std::uint8_t {
    Text,
    // `members` holds what JSON shows in place of `value`.
    List,
    // The same, each as NAME=VALUE.
    Variables,
  };

  // Such as "queue" or "Resource_List.ncpus".
  std::string name;
  std::string value;
  Shape shape = Shape::Text;
  std::vector<std::string> members;
};

struct Attributes {
  std::vector<Attribute> all;

  // One without a value is left out.
  void add(std::string_view name, std::string_view value);
  void add_count(std::string_view name, std::int64_t count);
  void add_time(std::string_view name, Instant time);
  // Empty if it is not set.
  [[nodiscard]] std::string_view find(std::string_view name) const;
};

// All that is known of one array. Subjobs that no record stands for have ended.
struct ArrayTally {
  // The record that speaks for it: a waiting one if there is any.
  const JobView* view = nullptr;
  IndexSet waiting;
  std::uint64_t running = 0;
  std::uint64_t exiting = 0;
  bool has_failures = false;
  bool has_deletions = false;
  Instant first_start;
  Instant last_end;

  void add(const JobView& record);
  [[nodiscard]] std::uint64_t ended() const {
    return view->job.array->count - waiting.size() - running - exiting;
  }
  [[nodiscard]] bool is_over() const { return ended() == view->job.array->count; }
};

// One row of a listing.
struct Entry {
  const JobView* view = nullptr;
  // Set for an array and for its subjobs.
  const ArrayTally* array = nullptr;
  // Set for a subjob.
  std::optional<IndexSet::Index> index;

  [[nodiscard]] const Job& job() const { return view->job; }
  [[nodiscard]] bool is_array() const { return array != nullptr && !index; }
  [[nodiscard]] bool has_run() const { return !is_array() && job().run.is_set(); }
};

std::string id_text(const Entry& entry, std::string_view server);
// One of Q H W R E F S B X.
char state_letter(const Entry& entry, Instant now);
// Its reservation, if it has one, or its partition.
const std::string& queue_of(const Job& job);
// "n", or some of "uos".
std::string hold_types(const Job& job);
// Its script's status, 256 plus a signal, or a negative number for another cause. Empty if it never ran.
std::optional<int> exit_status_of(const Job& job);
// What has been reported so far.
const Usage& usage_of(const Job& job);
// "a/0*4+b/0*4".
std::string exec_host_text(const Job& job);
// `explanation` may be null.
std::string comment_text(const Entry& entry, const Explanation* explanation);

struct ListingContext {
  std::string_view server;
  Instant now;
  // Each may be null.
  const std::string* environment = nullptr;
  const Explanation* explanation = nullptr;
};
Attributes attributes_of(const Entry& entry, const ListingContext& context);

}  // namespace gangway::pbs
