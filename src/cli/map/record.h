#pragma once

// What a map keeps on disk: four files in a directory of its own, however many tasks there are. All but the
// plan are only ever appended to, so whatever kills the map leaves them whole up to some point.

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "base/result.h"
#include "cli/map/messages.h"
#include "os/descriptor.h"
#include "wire/codec.h"

namespace gangway::cli::map {

class RecordFile {
 public:
  Result<> open(const std::string& path, bool to_write);

  // With what `flush` has yet to write.
  [[nodiscard]] std::uint64_t size() const { return written_ + unwritten_.size(); }
  [[nodiscard]] std::string& unwritten() { return unwritten_; }
  Result<> flush();
  // Less than `size` at the end of what has been written.
  [[nodiscard]] std::string read(std::uint64_t offset, std::size_t size) const;
  Result<> cut_at(std::uint64_t offset);
  // Gives the room back, where the file system can.
  void forget(const Piece& piece) const;
  [[nodiscard]] int descriptor() const { return file_.get(); }

 private:
  std::string path_;
  os::Descriptor file_;
  std::uint64_t written_ = 0;
  std::string unwritten_;
};

// Reads a file's frames in order.
class FrameCursor {
 public:
  FrameCursor(const RecordFile& file, std::uint64_t offset, std::size_t block_bytes)
      : file_{&file}, offset_{offset}, block_bytes_{block_bytes} {}

  // Empty at the end, and at a frame that was written only in part.
  template <class Message>
  std::optional<Message> next() {
    const std::string_view bytes = peek();
    if (bytes.empty()) return std::nullopt;
    Result<Message> message = wire::decode<Message>(bytes);
    if (!message) return std::nullopt;
    pass(bytes.size());
    return std::move(*message);
  }
  [[nodiscard]] std::uint64_t offset() const { return offset_; }

 private:
  std::string_view peek();
  bool have(std::size_t bytes);
  void pass(std::size_t bytes);

  const RecordFile* file_;
  std::uint64_t offset_;
  std::size_t block_bytes_;
  std::string block_;
  std::size_t used_ = 0;
};

class Record {
 public:
  // A new one under $GANGWAY_MAP_DIR, else in the user's state directory. Old ones there are removed.
  Result<> create(const Plan& plan);
  // Only one map at a time may write. It must be the caller's own, since its plan names what to run.
  Result<Plan> open(const std::string& directory, bool to_write);
  Result<> replace_plan(const Plan& plan) const;
  // For a map that never got a job.
  void remove() const;
  [[nodiscard]] const std::string& directory() const { return directory_; }

  void add_input(const Row& row);
  void end_inputs();
  Piece add_output(std::string_view bytes, bool is_error);
  // Returns its offset.
  std::uint64_t add_result(const TaskResult& result);
  // Output goes first, so that no result names what is not there.
  Result<> flush();

  // Returns whether the inputs were read to their end.
  bool each_input(const std::function<void(const Row&)>& visit) const;
  // Returns the offset after the last.
  std::uint64_t each_result(const std::function<void(const TaskResult&, std::uint64_t offset)>& visit) const;
  [[nodiscard]] std::optional<TaskResult> result_at(std::uint64_t offset) const;
  // In blocks. Stops when `take` returns false.
  void read_output(const Piece& piece, const std::function<bool(std::string_view)>& take) const;

  RecordFile inputs;
  RecordFile results;
  RecordFile output;

 private:
  Result<> open_files(bool to_write);

  std::string directory_;
};

}  // namespace gangway::cli::map
