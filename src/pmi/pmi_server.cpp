#include "pmi/pmi_server.h"

#include <sys/socket.h>

#include <algorithm>
#include <array>
#include <cerrno>

#include "base/text.h"

namespace gangway::pmi {
namespace {

namespace ask = wire::pmi;

constexpr std::size_t kLongestCommand = std::size_t{1} << 20U;

std::string service_in(const Pairs& pairs) { return value_of(pairs, "service") + value_of(pairs, "name"); }

}  // namespace

struct PmiServer::Verb {
  // In PMI-1, and the name of its answer there.
  std::string_view one;
  std::string_view answer;
  // In PMI-2.
  std::string_view two;
  void (PmiServer::*carry_out)(const Request&);
};

const PmiServer::Verb* PmiServer::verb_for(Version version, std::string_view name) {
  using S = PmiServer;
  static constexpr auto kVerbs = std::to_array<Verb>({
      {"init", "response_to_init", "", &S::init},
      {"initack", "initack", "", &S::describe},
      {"", "", "fullinit", &S::full_init},
      {"get_maxes", "maxes", "", &S::describe},
      {"get_appnum", "appnum", "", &S::describe},
      {"get_universe_size", "universe_size", "", &S::describe},
      {"get_my_kvsname", "my_kvsname", "job-getid", &S::describe},
      {"put", "put_result", "kvs-put", &S::put},
      {"get", "get_result", "kvs-get", &S::get},
      {"", "", "info-getjobattr", &S::get},
      {"barrier_in", "barrier_out", "kvs-fence", &S::barrier},
      {"", "", "info-putnodeattr", &S::put_on_node},
      {"", "", "info-getnodeattr", &S::get_on_node},
      {"publish_name", "publish_result", "name-publish", &S::publish},
      {"lookup_name", "lookup_result", "name-lookup", &S::look_up},
      {"unpublish_name", "unpublish_result", "name-unpublish", &S::unpublish},
      {"finalize", "finalize_ack", "finalize", &S::finalize},
      {"abort", "", "abort", &S::abort},
      {"spawn", "spawn_result", "spawn", &S::refuse},
  });
  const auto* verb = std::ranges::find(kVerbs, name, version == Version::One ? &Verb::one : &Verb::two);
  return name.empty() || verb == kVerbs.end() ? nullptr : verb;
}

PmiServer::PmiServer(World world) : world_{std::move(world)} {
  for (const IndexSet& ranks : world_.ranks_by_node) size_ += ranks.size();
  if (std::string mapping = process_mapping(world_.ranks_by_node); !mapping.empty())
    values_["PMI_process_mapping"] = std::move(mapping);
  values_["universeSize"] = std::to_string(size_);
}

void PmiServer::add(std::uint32_t rank, os::Descriptor socket) {
  connections_.push_back(std::make_unique<Connection>(Connection{.rank = rank, .socket = std::move(socket)}));
}

void PmiServer::watch(std::vector<pollfd>& watched) const {
  for (const auto& connection : connections_)
    watched.push_back({.fd = connection->socket.get(), .events = POLLIN});
}

std::span<const pollfd> PmiServer::serve(std::span<const pollfd> watched) {
  for (std::size_t i = 0; i < connections_.size(); ++i) {
    if (watched[i].revents != 0) read(*connections_[i]);
  }
  return watched.subspan(connections_.size());
}

bool PmiServer::is_deserted() const {
  return std::ranges::none_of(connections_, [](const auto& each) { return static_cast<bool>(each->socket); });
}

void PmiServer::read(Connection& from) {
  std::array<char, 4096> block{};
  const ssize_t count = ::recv(from.socket.get(), block.data(), block.size(), MSG_DONTWAIT);
  if (count < 0 && errno == EAGAIN) return;
  if (count <= 0 || from.unread.size() > kLongestCommand) return from.socket.close();
  from.unread.append(block.data(), static_cast<std::size_t>(count));
  // A task may run one MPI program after another, and each begins in PMI-1.
  if (from.unread.starts_with("cmd=init ")) from.version = Version::One;
  while (const std::optional<Pairs> command = take_command(from.version, from.unread)) obey(from, *command);
}

void PmiServer::obey(Connection& from, const Pairs& command) {
  const std::string name = value_of(command, "cmd") + value_of(command, "mcmd");
  const Verb* verb = verb_for(from.version, name);
  Pairs opening{{"cmd", from.version == Version::Two ? name + "-response"
                        : verb != nullptr            ? std::string{verb->answer}
                                                     : "unknown"}};
  if (std::string thread = value_of(command, "thrid"); !thread.empty())
    opening.emplace_back("thrid", std::move(thread));
  const Reply reply = [&from, version = from.version, opening](bool ok, Pairs pairs) {
    pairs.emplace(pairs.begin(), "rc", ok ? "0" : "-1");
    pairs.insert(pairs.begin(), opening.begin(), opening.end());
    const std::string text = command_text(version, pairs);
    // A client waits for each answer, so only one that has gone wrong lets its socket fill.
    if (::send(from.socket.get(), text.data(), text.size(), MSG_DONTWAIT | MSG_NOSIGNAL) != std::ssize(text))
      from.socket.close();
  };
  (this->*(verb != nullptr ? verb->carry_out : &PmiServer::refuse))({from, command, reply});
}

void PmiServer::pass_on(const Request& request, ask::Body question, Pairs answer) const {
  world_.ask(std::move(question), {},
             [reply = request.reply, answer = std::move(answer)](
                 const ask::Answer& heard, const std::string&) { reply(heard.ok, answer); });
}

void PmiServer::init(const Request& request) {
  if (value_of(request.pairs, "pmi_version") == "2") {
    request.from.version = Version::Two;
    return request.reply(true, {{"pmi_version", "2"}, {"pmi_subversion", "0"}});
  }
  pass_on(request, ask::Join{request.from.rank}, {{"pmi_version", "1"}, {"pmi_subversion", "1"}});
}

void PmiServer::full_init(const Request& request) {
  pass_on(request, ask::Join{request.from.rank},
          {{"pmi-version", "2"},
           {"pmi-subversion", "0"},
           {"rank", std::to_string(request.from.rank)},
           {"size", std::to_string(size_)},
           {"appnum", "0"},
           {"debugged", "FALSE"},
           {"pmiverbose", "FALSE"}});
}

void PmiServer::describe(const Request& request) {
  const std::string name = value_of(request.pairs, "cmd");
  if (name == "initack") {
    // From a client that has come to the listener, and has no variables to go by.
    os::write_all(request.from.socket.get(), "cmd=initack\ncmd=set size=" + std::to_string(size_) +
                                                 "\ncmd=set rank=" + std::to_string(request.from.rank) +
                                                 "\ncmd=set debug=0\n");
  } else if (name == "get_maxes") {
    request.reply(
        true, {{"kvsname_max", "256"}, {"keylen_max", "64"}, {"vallen_max", std::to_string(kLongestValue)}});
  } else if (name == "get_appnum") {
    request.reply(true, {{"appnum", "0"}});
  } else if (name == "get_universe_size") {
    request.reply(true, {{"size", std::to_string(size_)}});
  } else {
    request.reply(true, {{name == "job-getid" ? "jobid" : "kvsname", world_.name}});
  }
}

void PmiServer::put(const Request& request) {
  const std::string key = value_of(request.pairs, "key");
  const std::string value = value_of(request.pairs, "value");
  if (key.empty() || contains(key, '\0') || contains(value, '\0')) return refuse(request);
  fresh_values_ += key + '\0' + value + '\0';
  values_[key] = value;
  request.reply(true, {});
}

void PmiServer::tell(const Request& request, const std::string* value) {
  const bool is_first_version = request.from.version == Version::One;
  if (value == nullptr)
    return request.reply(!is_first_version, {{"found", "FALSE"}, {"msg", "key_not_found"}});
  request.reply(true,
                is_first_version ? Pairs{{"value", *value}} : Pairs{{"found", "TRUE"}, {"value", *value}});
}

void PmiServer::get(const Request& request) {
  const auto found = values_.find(value_of(request.pairs, "key"));
  tell(request, found == values_.end() ? nullptr : &found->second);
}

void PmiServer::barrier(const Request& request) {
  at_barrier_.push_back(request.reply);
  if (at_barrier_.size() < world_.ranks_here) return;
  world_.ask(ask::Gather{IndexSet::range(0, size_ - 1)}, std::exchange(fresh_values_, {}),
             [this, replies = std::exchange(at_barrier_, {})](const ask::Answer& answer,
                                                              const std::string& everyones) {
               const std::vector<std::string_view> words = split(everyones, '\0');
               for (std::size_t i = 0; i + 1 < words.size(); i += 2)
                 values_[std::string{words[i]}] = words[i + 1];
               for (const Reply& reply : replies) reply(answer.ok, {});
             });
}

void PmiServer::put_on_node(const Request& request) {
  const std::string key = value_of(request.pairs, "key");
  const std::string& value = node_values_[key] = value_of(request.pairs, "value");
  while (const auto waiting = awaiting_node_value_.extract(key))
    waiting.mapped()(true, {{"found", "TRUE"}, {"value", value}});
  request.reply(true, {});
}

void PmiServer::get_on_node(const Request& request) {
  const std::string key = value_of(request.pairs, "key");
  const auto found = node_values_.find(key);
  if (found == node_values_.end() && equal_ignoring_case(value_of(request.pairs, "wait"), "true")) {
    awaiting_node_value_.emplace(key, request.reply);
  } else {
    tell(request, found == node_values_.end() ? nullptr : &found->second);
  }
}

void PmiServer::publish(const Request& request) {
  pass_on(request, ask::Publish{{{.key = service_in(request.pairs),
                                  .value = value_of(request.pairs, "port"),
                                  .publisher = request.from.rank}}});
}

void PmiServer::look_up(const Request& request) {
  world_.ask(
      ask::Lookup{{service_in(request.pairs)}}, {},
      [reply = request.reply, version = request.from.version](const ask::Answer& answer, const std::string&) {
        if (answer.names.empty()) return reply(false, {{"msg", "service_not_found"}});
        reply(true, {{version == Version::One ? "port" : "value", answer.names.front().value}});
      });
}

void PmiServer::unpublish(const Request& request) {
  pass_on(request, ask::Unpublish{{service_in(request.pairs)}, request.from.rank});
}

void PmiServer::finalize(const Request& request) { pass_on(request, ask::Leave{request.from.rank}); }

void PmiServer::abort(const Request& request) {
  world_.ask(ask::Abort{.rank = request.from.rank,
                        .code = parse_number<std::int32_t>(value_of(request.pairs, "exitcode")).value_or(1),
                        .text = value_of(request.pairs, "msg")},
             {}, [&from = request.from](const ask::Answer&, const std::string&) { from.socket.close(); });
}

// NOLINTNEXTLINE(readability-convert-member-functions-to-static): it has a place in the table of verbs
void PmiServer::refuse(const Request& request) {
  // Of a spawn in several parts, only the last is answered.
  if (value_of(request.pairs, "spawnssofar") != value_of(request.pairs, "totspawns")) return;
  request.reply(false, {{"msg", "not_supported"}});
}

}  // namespace gangway::pmi
