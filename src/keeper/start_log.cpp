#include "keeper/start_log.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cstring>

#include "keeper/fnv.h"
#include "os/files.h"
#include "wire/node_schemas.h"

namespace gangway::wire {

using Logged = keeper::StartLog::Record;
template <>
struct Schema<keeper::StartLog::Start>
    : Fields<&keeper::StartLog::Start::key, &keeper::StartLog::Start::mark> {};
template <>
struct Schema<Logged>
    : Fields<&Logged::generation, &Logged::spool_id, &Logged::starts, &Logged::exits, &Logged::forgotten> {};

}  // namespace gangway::wire

namespace gangway::keeper {
namespace {

constexpr std::size_t kGrowthBytes = std::size_t{256} << 10U;
constexpr std::size_t kMostBytesPerStep = StartLog::kLongestStartError + 200;

struct Header {
  std::uint64_t length = 0;
  // It has only to notice a write that a power cut tore.
  std::uint64_t checksum = 0;
};

std::string sealed(const StartLog::Record& record) {
  std::string bytes(sizeof(Header), '\0');
  wire::encode_to(bytes, record);
  const std::string_view body = std::string_view{bytes}.substr(sizeof(Header));
  const Header header{body.size(), fnv(body)};
  std::memcpy(bytes.data(), &header, sizeof header);
  return bytes;
}

// Up to the first that is damaged, or left over from an earlier generation.
std::vector<StartLog::Record> records_in(std::string_view bytes) {
  std::vector<StartLog::Record> records;
  while (bytes.size() >= sizeof(Header)) {
    Header header;
    std::memcpy(&header, bytes.data(), sizeof header);
    const std::string_view body = bytes.substr(sizeof header, header.length);
    if (fnv(body) != header.checksum) break;
    Result<StartLog::Record> record = wire::decode<StartLog::Record>(body);
    if (!record || (!records.empty() && record->generation != records.front().generation)) break;
    records.push_back(std::move(*record));
    bytes.remove_prefix(sizeof header + body.size());
  }
  return records;
}

bool write_at(int fd, std::string_view bytes, std::size_t offset) {
  while (!bytes.empty()) {
    const ssize_t count = ::pwrite(fd, bytes.data(), bytes.size(), static_cast<off_t>(offset));
    if (count < 0) return false;
    bytes.remove_prefix(static_cast<std::size_t>(count));
    offset += static_cast<std::size_t>(count);
  }
  return true;
}

// Real zeros: the first write into space from fallocate changes metadata.
bool fill_to(int fd, std::size_t bytes) {
  struct stat status{};
  if (::fstat(fd, &status) != 0) return false;
  auto size = static_cast<std::size_t>(status.st_size);
  if (size >= bytes) return true;
  // A page at a time, or the kernel caches the file in large folios, and each sync writes a whole one.
  constexpr std::array<char, 4096> kZeros{};
  for (; size < bytes; size += kZeros.size()) {
    if (!write_at(fd, {kZeros.data(), kZeros.size()}, size)) return false;
  }
  return ::fsync(fd) == 0;
}

}  // namespace

Result<StartLog> StartLog::open(const std::string& directory) {
  StartLog log;
  std::uint64_t newest = 0;
  std::vector<Record> records;
  for (std::size_t side = 0; side < 2; ++side) {
    const std::string& path = log.paths_[side] = fmt::format("{}/starts.{}", directory, side);
    log.files_[side] = os::Descriptor{::open(path.c_str(), O_RDWR | O_CREAT | O_CLOEXEC, 0600)};
    if (!log.files_[side]) return os::system_failure("cannot open " + path);
    const Result<std::string> bytes = os::read_all(log.files_[side].get(), path);
    if (!bytes) return fail(bytes.error());
    std::vector<Record> found = records_in(*bytes);
    if (found.empty() || found.front().generation < newest) continue;
    newest = found.front().generation;
    records = std::move(found);
    log.active_ = side;
  }
  log.generation_ = newest;
  log.spool_id_ = records.empty() ? fmt::format("{:x}", number(new_mark())) : records.front().spool_id;
  for (const Record& record : records) log.apply(record);

  const std::size_t steps = log.running_.size() + log.exited_.size();
  if (auto grown = log.grow((steps + 1) * kMostBytesPerStep); !grown) return fail(grown.error());
  // Appending could join new records to whole ones that lie beyond a torn one.
  if (auto written = log.write_snapshot(); !written) return fail(written.error());
  const os::Descriptor folder{::open(directory.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC)};
  if (::fsync(folder.get()) != 0) return os::system_failure("cannot sync " + directory);
  return log;
}

void StartLog::apply(const Record& record) {
  for (const Start& start : record.starts) running_[start.key] = start.mark;
  for (const StepExited& exit : record.exits) {
    running_.erase(exit.key);
    exited_[exit.key] = exit;
  }
  for (const StepKey& key : record.forgotten) exited_.erase(key);
}

Result<> StartLog::grow(std::size_t bytes) {
  if (bytes <= capacity_) return {};
  const std::size_t capacity = (bytes + kGrowthBytes - 1) / kGrowthBytes * kGrowthBytes;
  for (std::size_t side = 0; side < 2; ++side) {
    if (!fill_to(files_[side].get(), capacity))
      return os::system_failure("cannot make room in " + paths_[side]);
  }
  capacity_ = capacity;
  return {};
}

Result<> StartLog::add_start(const StepKey& key, Mark mark) {
  if (auto grown = grow((running_.size() + exited_.size() + 1) * kMostBytesPerStep); !grown) return grown;
  // Within a record, starts are applied first.
  if (std::ranges::find(changes_.forgotten, key) != changes_.forgotten.end()) needs_snapshot_ = true;
  running_[key] = mark;
  changes_.starts.push_back({key, mark});
  return {};
}

void StartLog::add_exit(StepExited exit) {
  if (exit.start_error.size() > kLongestStartError) exit.start_error.resize(kLongestStartError);
  running_.erase(exit.key);
  exited_[exit.key] = exit;
  changes_.exits.push_back(std::move(exit));
}

void StartLog::forget(const StepKey& key) {
  if (exited_.erase(key) != 0) changes_.forgotten.push_back(key);
}

Result<> StartLog::write_snapshot() {
  needs_snapshot_ = true;
  Record snapshot{.generation = generation_ + 1, .spool_id = spool_id_};
  for (const auto& [key, mark] : running_) snapshot.starts.push_back({key, mark});
  for (const auto& [key, exit] : exited_) snapshot.exits.push_back(exit);
  const std::string bytes = sealed(snapshot);
  const std::size_t other = 1 - active_;
  if (!write_at(files_[other].get(), bytes, 0) || ::fdatasync(files_[other].get()) != 0) {
    return os::system_failure("cannot write " + paths_[other]);
  }
  active_ = other;
  end_ = bytes.size();
  ++generation_;
  needs_snapshot_ = false;
  return {};
}

Result<> StartLog::write() {
  Record changes = std::exchange(changes_, {});
  if (needs_snapshot_) return write_snapshot();
  if (changes.starts.empty() && changes.exits.empty() && changes.forgotten.empty()) return {};
  changes.generation = generation_;
  const std::string bytes = sealed(changes);
  if (end_ + bytes.size() > capacity_ || !write_at(files_[active_].get(), bytes, end_))
    return write_snapshot();
  end_ += bytes.size();
  return {};
}

void StartLog::begin_sync() {
  if (write()) ::sync_file_range(files_[active_].get(), 0, 0, SYNC_FILE_RANGE_WRITE);
}

Result<> StartLog::sync() {
  if (auto written = write(); !written) return written;
  // After a failed sync nothing can be assumed of that file.
  if (::fdatasync(files_[active_].get()) != 0) return write_snapshot();
  return {};
}

}  // namespace gangway::keeper
