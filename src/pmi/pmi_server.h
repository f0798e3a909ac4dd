#pragma once

#include <poll.h>

#include <functional>
#include <map>
#include <memory>
#include <span>
#include <string>
#include <unordered_map>
#include <vector>

#include "pmi/hub.h"
#include "pmi/pmi_syntax.h"

namespace gangway::pmi {

// Serves PMI-1 and PMI-2, which MPICH and its relatives speak, to some ranks of one MPI job.
class PmiServer {
 public:
  // The job as a whole.
  struct World {
    std::string name;
    std::vector<IndexSet> ranks_by_node;
    std::size_t ranks_here = 0;
    std::function<void(wire::pmi::Body question, std::string_view payload, Hub::OnAnswer on_answer)> ask;
  };

  explicit PmiServer(World world);
  void add(std::uint32_t rank, os::Descriptor socket);

  // Appends one entry for each connection. `serve` takes them back, and returns the rest.
  void watch(std::vector<pollfd>& watched) const;
  std::span<const pollfd> serve(std::span<const pollfd> watched);
  [[nodiscard]] bool is_deserted() const;

 private:
  struct Connection {
    std::uint32_t rank = 0;
    os::Descriptor socket;
    Version version = Version::One;
    std::string unread;
  };
  // Sends the answer to one command: whether all went well, and what else it has to say.
  using Reply = std::function<void(bool ok, Pairs pairs)>;
  struct Request {
    Connection& from;
    const Pairs& pairs;
    Reply reply;
  };
  struct Verb;
  static const Verb* verb_for(Version version, std::string_view name);

  void read(Connection& from);
  void obey(Connection& from, const Pairs& command);
  void pass_on(const Request& request, wire::pmi::Body question, Pairs answer = {}) const;
  static void tell(const Request& request, const std::string* value);

  void init(const Request& request);
  void full_init(const Request& request);
  void describe(const Request& request);
  void put(const Request& request);
  void get(const Request& request);
  void barrier(const Request& request);
  void put_on_node(const Request& request);
  void get_on_node(const Request& request);
  void publish(const Request& request);
  void look_up(const Request& request);
  void unpublish(const Request& request);
  void finalize(const Request& request);
  void abort(const Request& request);
  void refuse(const Request& request);

  World world_;
  std::uint32_t size_ = 0;
  std::vector<std::unique_ptr<Connection>> connections_;
  std::unordered_map<std::string, std::string> values_;
  // What was put here since the last barrier: keys and values, each ended by a zero byte.
  std::string fresh_values_;
  std::vector<Reply> at_barrier_;
  std::map<std::string, std::string> node_values_;
  std::multimap<std::string, Reply> awaiting_node_value_;
};

}  // namespace gangway::pmi
