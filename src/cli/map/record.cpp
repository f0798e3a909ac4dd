#include "cli/map/record.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <cstdlib>
#include <ctime>

#include "base/text.h"
#include "os/environment.h"
#include "os/files.h"
#include "os/paths.h"
#include "wire/frame.h"

namespace gangway::cli::map {
namespace {

constexpr std::size_t kBlockBytes = std::size_t{64} << 10U;
constexpr std::size_t kUsualResultBytes = 512;
constexpr std::time_t kSecondsKept = std::time_t{30} * 24 * 3600;
constexpr std::string_view kNamePrefix = "map-";
constexpr std::array kFiles{"plan", "inputs", "output", "results"};
// The frame that ends the inputs must not be empty, as the zeros that a power cut leaves would be.
const Row kEndOfInputs{.values = {""}};

// The first that can be written to is taken.
Words places_for_records() {
  const std::string here = os::current_directory().value_or("/");
  if (const auto chosen = os::variable("GANGWAY_MAP_DIR")) return {os::absolute_path(*chosen, here)};
  Words places;
  if (const auto state = os::variable("XDG_STATE_HOME"))
    places.push_back(os::absolute_path(*state, here) + "/gangway-maps");
  if (const auto home = os::variable("HOME")) places.push_back(*home + "/.local/state/gangway-maps");
  places.push_back(here + "/.gangway-maps");
  return places;
}

void remove_record(const std::string& directory) {
  for (const char* file : kFiles) ::unlink(fmt::format("{}/{}", directory, file).c_str());
  ::rmdir(directory.c_str());
}

// A name has the time of its making, which spares a look at the files of all but the old.
void remove_old_records(const std::string& place) {
  const std::time_t oldest = std::time(nullptr) - kSecondsKept;
  for (const std::string& name : os::directory_entries(place)) {
    const std::vector<std::string_view> parts = split(name, '-');
    if (!name.starts_with(kNamePrefix) || parse_number<std::time_t>(parts[1]).value_or(oldest) >= oldest)
      continue;
    const std::string directory = fmt::format("{}/{}", place, name);
    const os::Descriptor results{::open((directory + "/results").c_str(), O_RDWR | O_CLOEXEC)};
    struct stat status{};
    if (results && ::fstat(results.get(), &status) == 0 && status.st_uid == ::geteuid() &&
        status.st_mtime < oldest && ::flock(results.get(), LOCK_EX | LOCK_NB) == 0) {
      remove_record(directory);
    }
  }
}

}  // namespace

Result<> RecordFile::open(const std::string& path, bool to_write) {
  path_ = path;
  file_ = os::Descriptor{::open(path.c_str(), (to_write ? O_RDWR | O_CREAT : O_RDONLY) | O_CLOEXEC, 0600)};
  const off_t end = file_ ? ::lseek(file_.get(), 0, SEEK_END) : -1;
  if (end < 0) return os::system_failure("cannot open " + path);
  written_ = static_cast<std::uint64_t>(end);
  return {};
}

Result<> RecordFile::flush() {
  while (!unwritten_.empty()) {
    const ssize_t count =
        ::pwrite(file_.get(), unwritten_.data(), unwritten_.size(), static_cast<off_t>(written_));
    if (count < 0) {
      auto failure = os::system_failure("cannot write " + path_);
      failure.value().fix = "make room there, or set GANGWAY_MAP_DIR to another place for later maps";
      return failure;
    }
    written_ += static_cast<std::uint64_t>(count);
    unwritten_.erase(0, static_cast<std::size_t>(count));
  }
  return {};
}

std::string RecordFile::read(std::uint64_t offset, std::size_t size) const {
  std::string bytes(std::min<std::uint64_t>(size, written_ - std::min(offset, written_)), '\0');
  if (bytes.empty()) return bytes;
  const ssize_t count = ::pread(file_.get(), bytes.data(), bytes.size(), static_cast<off_t>(offset));
  bytes.resize(static_cast<std::size_t>(std::max<ssize_t>(count, 0)));
  return bytes;
}

Result<> RecordFile::cut_at(std::uint64_t offset) {
  if (offset < written_ && ::ftruncate(file_.get(), static_cast<off_t>(offset)) != 0)
    return os::system_failure("cannot shorten " + path_);
  written_ = offset;
  return {};
}

void RecordFile::forget(const Piece& piece) const {
  ::fallocate(file_.get(), FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE, static_cast<off_t>(piece.offset),
              static_cast<off_t>(piece.size));
}

bool FrameCursor::have(std::size_t bytes) {
  if (block_.size() - used_ >= bytes) return true;
  block_ = file_->read(offset_, std::max(bytes, block_bytes_));
  used_ = 0;
  return block_.size() >= bytes;
}

std::string_view FrameCursor::peek() {
  if (!have(wire::kFrameHeaderBytes)) return {};
  std::size_t length = 0;
  for (std::size_t i = 0; i < wire::kFrameHeaderBytes; ++i)
    length |= std::size_t{static_cast<unsigned char>(block_[used_ + i])} << (8 * i);
  if (!have(wire::kFrameHeaderBytes + length)) return {};
  return std::string_view{block_}.substr(used_ + wire::kFrameHeaderBytes, length);
}

void FrameCursor::pass(std::size_t bytes) {
  used_ += wire::kFrameHeaderBytes + bytes;
  offset_ += wire::kFrameHeaderBytes + bytes;
}

Result<> Record::create(const Plan& plan) {
  std::optional<Error> failure;
  for (const std::string& place : places_for_records()) {
    directory_ = fmt::format("{}/{}{}-XXXXXX", place, kNamePrefix, std::time(nullptr));
    Result<> made = os::make_directories(place, 0700);
    if (made && ::mkdtemp(directory_.data()) == nullptr)
      made = os::system_failure("cannot write in " + place);
    if (made) {
      remove_old_records(place);
      return open_files(true).and_then([&] { return replace_plan(plan); });
    }
    if (!failure) failure = made.error();
  }
  failure->fix = "set GANGWAY_MAP_DIR to a directory in which the tasks' record can be kept";
  return fail(*failure);
}

Result<Plan> Record::open(const std::string& directory, bool to_write) {
  directory_ = directory;
  struct stat status{};
  if (::stat(directory.c_str(), &status) != 0) {
    auto failure = os::system_failure("cannot read the map's record in " + directory);
    failure.value().fix = "records are kept for 30 days, and this host must share that file system";
    return failure;
  }
  if (status.st_uid != ::geteuid())
    return fail(Fault::Denied, fmt::format("the map's record in {} is another user's", directory));
  return open_files(to_write)
      .and_then([&] { return os::read_file(directory + "/plan"); })
      .and_then([](const std::string& bytes) { return wire::decode<Plan>(bytes); });
}

Result<> Record::open_files(bool to_write) {
  if (auto opened = results.open(directory_ + "/results", to_write); !opened) return opened;
  // Some parallel file systems are mounted without locks.
  if (to_write && ::flock(results.descriptor(), LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK)
    return fail(Fault::Busy, "the map, or a retry of it, is still running", "ask again when it has ended");
  return inputs.open(directory_ + "/inputs", to_write).and_then([&] {
    return output.open(directory_ + "/output", to_write);
  });
}

Result<> Record::replace_plan(const Plan& plan) const {
  return os::replace_file(directory_ + "/plan", wire::encode(plan), 0600);
}

void Record::remove() const { remove_record(directory_); }

void Record::add_input(const Row& row) { wire::append_frame(inputs.unwritten(), row); }

void Record::end_inputs() { add_input(kEndOfInputs); }

Piece Record::add_output(std::string_view bytes, bool is_error) {
  const Piece piece{.offset = output.size(), .size = bytes.size(), .is_error = is_error};
  output.unwritten() += bytes;
  return piece;
}

std::uint64_t Record::add_result(const TaskResult& result) {
  const std::uint64_t offset = results.size();
  wire::append_frame(results.unwritten(), result);
  return offset;
}

Result<> Record::flush() {
  return inputs.flush().and_then([&] { return output.flush(); }).and_then([&] { return results.flush(); });
}

bool Record::each_input(const std::function<void(const Row&)>& visit) const {
  FrameCursor cursor{inputs, 0, kBlockBytes};
  while (const auto row = cursor.next<Row>()) {
    if (row->task == 0) return true;
    visit(*row);
  }
  return false;
}

std::uint64_t Record::each_result(const std::function<void(const TaskResult&, std::uint64_t)>& visit) const {
  FrameCursor cursor{results, 0, kBlockBytes};
  while (true) {
    const std::uint64_t offset = cursor.offset();
    const auto result = cursor.next<TaskResult>();
    if (!result) return offset;
    visit(*result, offset);
  }
}

std::optional<TaskResult> Record::result_at(std::uint64_t offset) const {
  return FrameCursor{results, offset, kUsualResultBytes}.next<TaskResult>();
}

void Record::read_output(const Piece& piece, const std::function<bool(std::string_view)>& take) const {
  for (std::uint64_t done = 0; done < piece.size;) {
    const std::string block =
        output.read(piece.offset + done, std::min<std::uint64_t>(piece.size - done, kBlockBytes));
    if (block.empty() || !take(block)) return;
    done += block.size();
  }
}

}  // namespace gangway::cli::map
