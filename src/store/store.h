#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/result.h"
#include "base/shared.h"
#include "model/outbox.h"

namespace gangway {
struct RunRecord;
}  // namespace gangway

namespace gangway::store {

// A script or an environment.
struct Text {
  std::string digest;
  Shared<std::string> body;
};

// SHA-256 in hexadecimal. The empty text has the empty digest, and is never stored.
std::string digest_of(std::string_view text);

// An entry of the audit log. Under its user and key it also answers a call that is sent again.
struct CallRecord {
  std::uint32_t uid = 0;
  std::string key;
  Instant at;
  std::string user;
  // In plain words.
  std::string action;
  // As it was sent.
  std::string answer;
};

// What one commit writes. A row may come several times; the last stands.
struct Batch {
  std::vector<Changes> changes;
  std::vector<Text> texts;
  std::vector<CallRecord> calls;
};

// Enough of a job's latest attempt to sum up an array without decoding its tasks.
struct Summary {
  JobId id{};
  // Empty for a range, and outside arrays.
  std::optional<IndexSet::Index> task;
  State state = State::Pending;
  // Its end if it never ran.
  Instant started;
  // As a shell reports it.
  std::uint32_t exit_code = 0;
};
Summary summary_of(const Job& job);

// The jobs first submitted by `until` that had not ended before `since`.
struct Window {
  Instant since;
  Instant until = kNever;
  // A name or a uid.
  std::optional<std::string> user;
};

// The jobs whose ids give the same when divided by kSize.
struct Block {
  static constexpr std::int64_t kSize = 256;
  std::int64_t number = 0;
};

// Sees every commit that has returned. Each belongs to one thread at a time.
class Reader {
 public:
  virtual ~Reader() = default;

  // Its latest attempt.
  virtual Result<std::optional<Job>> job(JobId id) = 0;
  // Oldest first.
  virtual Result<std::vector<Job>> earlier_attempts(JobId id) = 0;
  // The batch step first, and no hooks.
  virtual Result<std::vector<Step>> steps(JobId id, std::uint32_t attempt) = 0;
  // The array's ranges, then its tasks from `first` to `last` by rising index.
  virtual Result<> each_member(JobId array, IndexSet::Index first, IndexSet::Index last,
                               const std::function<void(const Summary&)>& visit) = 0;
  // The `limit` lowest ids above `after`, rising.
  virtual Result<std::vector<JobId>> ids_in(const Window& window, JobId after, std::size_t limit) = 0;
  // Those with a job in the window, or with what pruning has left of one, rising.
  virtual Result<std::vector<Block>> blocks_in(const Window& window) = 0;
  // As of one commit: at least the attempts in the window that are not waiting, each once, whole or pruned.
  virtual Result<> each_attempt(Block block, const Window& window,
                                const std::function<void(const Job&)>& whole,
                                const std::function<void(const RunRecord&)>& pruned) = 0;
  // The next entries after `last` by time, key and uid, or before it. They come without their answers.
  virtual Result<std::vector<CallRecord>> calls_from(const CallRecord& last, bool backwards,
                                                     std::size_t limit) = 0;
  virtual Result<std::string> text(const std::string& digest) = 0;
  virtual Result<std::optional<CallRecord>> call(std::uint32_t uid, const std::string& key) = 0;
};

class Store {
 public:
  virtual ~Store() = default;

  // With the jobs that ended at `ended_since` or later.
  virtual Result<Snapshot> load(Instant ended_since) = 0;
  // All of it or none, and proof against a power cut once it returns. After a failure it is safe to repeat,
  // whether or not it landed.
  virtual Result<> commit(const Batch& batch) = 0;
  // Fails with Fault::StoreFull while the room that is left must be kept for jobs already acknowledged.
  // Any thread may ask, also during a commit.
  virtual Result<> check_room() = 0;
  // It must not outlive the store.
  virtual Result<std::unique_ptr<Reader>> open_reader() = 0;
};

}  // namespace gangway::store
