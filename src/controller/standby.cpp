#include "controller/standby.h"

#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>
#include <csignal>
#include <list>

#include "base/spoken.h"
#include "base/text.h"
#include "config/with_listen.h"
#include "controller/callers.h"
#include "controller/log.h"
#include "controller/worker.h"
#include "os/clock.h"
#include "os/files.h"
#include "os/pid_file.h"
#include "store/sql/state.h"

namespace gangway::controller {
namespace {

using store::postgres::Election;
using store::postgres::Term;

constexpr Duration kLongestInterval{250};
constexpr int kIntervalsInTimeout = 6;
constexpr int kLooksBetweenAnnouncements = 8;
constexpr std::size_t kMostCallers = 64;

// Each controller has an address of its own.
std::vector<std::string> lines_in_common(const std::string& yaml) {
  return split_list(config::with_listen(yaml, ""), '\n');
}

// This host's agent learns of controllers from a leader, and may have met none that knew of this one.
void tell_agent_of(const std::string& address, const os::ClusterDirectory& directory) {
  const std::string path = directory.controllers();
  std::vector<std::string> known = split_list(os::read_file(path).value_or(""), '\n');
  if (address.empty() || contains(known, address)) return;
  known.push_back(address);
  if (const Result<> kept = os::replace_file(path, join(known, "\n"), 0600); !kept)
    log_warning("this host's agent may not find the leader: " + kept.error().text());
}

// Watches the leader, and takes over when it has gone. Its calls block.
class Watch {
 public:
  struct Sight {
    bool has_won = false;
    // Set while it is known to be alive.
    std::optional<std::string> leader;
  };

  explicit Watch(const Candidacy& candidacy) : candidacy_{candidacy} {}

  Result<Sight> look() {
    Result<Sight> sight = connect().and_then([this] { return decide(); });
    // The leader may have lost the server too, and gets the whole timeout to come back.
    if (!sight) quiet_since_.reset();
    had_trouble_ = had_trouble_ || !sight;
    return sight;
  }

  Election take_election() { return std::move(*election_); }

 private:
  Result<> connect() {
    if (election_) return {};
    return Election::open(candidacy_.url).and_then([&](Election opened) {
      return share_authority(opened, candidacy_.directory).map([&] { election_ = std::move(opened); });
    });
  }

  Result<Sight> decide() {
    if (looks_++ % kLooksBetweenAnnouncements == 0) {
      if (auto known = election_->announce(candidacy_.self); !known) return fail(known.error());
    }
    const Duration asked = os::monotonic_now();
    const Result<Term> term = election_->look();
    if (!term) return fail(term.error());
    if (!quiet_since_ || term->epoch != last_.epoch || term->beat != last_.beat) {
      is_alive_ = quiet_since_.has_value();
      quiet_since_ = os::monotonic_now();
    }
    last_ = *term;
    if (is_alive_) had_trouble_ = false;
    const bool has_gone = !term->is_connected && (!had_trouble_ || term->leader == candidacy_.self);
    if (!has_gone && asked - *quiet_since_ < candidacy_.timeout) {
      if (is_alive_ && std::exchange(compared_epoch_, term->epoch) != term->epoch) {
        tell_agent_of(term->leader.address, candidacy_.directory);
        compare_configurations();
      }
      return Sight{.leader = is_alive_ ? std::optional{term->leader.place} : std::nullopt};
    }
    return election_->claim(*term, candidacy_.self).map([&](bool has_won) {
      if (has_won) log_takeover(*term, has_gone);
      return Sight{.has_won = has_won};
    });
  }

  void compare_configurations() {
    const auto leaders = election_->shared_file(store::sql::kConfiguration).value_or(std::nullopt);
    if (leaders &&
        lines_in_common(*leaders) != lines_in_common(os::read_file(candidacy_.config_path).value_or("")))
      log_warning(candidacy_.config_path +
                  " is not the same as the leader's, and counts when this one leads");
  }

  void log_takeover(const Term& ended, bool has_gone) const {
    const std::string cause = has_gone ? "has gone" : "has been silent for " + spoken(candidacy_.timeout);
    log_info(fmt::format("this controller leads, in epoch {}{}", ended.epoch + 1,
                         ended.epoch == 0 ? "" : fmt::format("; {} {}", ended.leader.place, cause)));
  }

  const Candidacy& candidacy_;
  std::optional<Election> election_;
  Term last_;
  // On this host's monotonic clock, so no two clocks need agree.
  std::optional<Duration> quiet_since_;
  bool is_alive_ = false;
  bool had_trouble_ = false;
  int looks_ = 0;
  std::int64_t compared_epoch_ = 0;
};

class Standby {
 public:
  Standby(const Candidacy& candidacy, const Variant& variant, bool is_patient)
      : candidacy_{candidacy}, variant_{variant}, is_patient_{is_patient}, watch_{candidacy} {}
  ~Standby() { ::unlink(candidacy_.directory.pid_file("standby").c_str()); }
  Standby(const Standby&) = delete;
  Standby& operator=(const Standby&) = delete;

  Result<std::optional<Election>> run() {
    loop_.on_signals({SIGHUP, SIGINT, SIGTERM}, [this](int signal) {
      if (signal != SIGHUP) loop_.stop();
    });
    look();
    loop_.run();
    return std::move(outcome_);
  }

 private:
  void look() {
    worker_.run(
        0, [this] { return watch_.look(); }, [this](const Result<Watch::Sight>& sight) { weigh(sight); });
  }

  void weigh(const Result<Watch::Sight>& sight) {
    if (sight && sight->has_won) return end(watch_.take_election());
    if (!sight && (!is_patient_ || sight.error().fault != Fault::Unreachable))
      return end(fail(sight.error()));
    is_patient_ = true;
    leader_ = sight ? sight->leader : std::nullopt;
    if (const Result<> serving = serve(); !serving) return end(fail(serving.error()));
    if (!sight) note("waiting for the store: " + sight.error().text());
    if (leader_) note(fmt::format("standing by while {} leads", *leader_));
    timer_.after(candidacy_.interval(), [this] { look(); });
  }

  void end(Result<std::optional<Election>> outcome) {
    outcome_ = std::move(outcome);
    loop_.stop();
  }

  void note(const std::string& line) {
    if (std::exchange(noted_, line) != line) log_info(line);
  }

  Result<> serve() {
    if (!listener_) {
      Result<os::Descriptor> socket = os::listen_unix(candidacy_.directory.command_socket(), 0666);
      if (!socket) return fail(socket.error());
      listener_.emplace(loop_, std::move(*socket),
                        [this](os::Descriptor caller) { turn_away(std::move(caller)); });
    }
    if (!leader_ || pid_file_) return {};
    return os::claim_pid_file(candidacy_.directory.pid_file("standby"))
        .and_then([&](os::Descriptor file) -> Result<> {
          pid_file_ = std::move(file);
          if (!variant_.serve_on_standby) return {};
          return variant_.serve_on_standby(loop_).map(
              [&](std::shared_ptr<void> made) { service_ = std::move(made); });
        });
  }

  // A command whose connection closes tries again, and on a host that has joined its agent then carries it.
  void turn_away(os::Descriptor socket) {
    if (!leader_ || os::exists(candidacy_.directory.credentials())) return;
    if (callers_.size() == kMostCallers) callers_.pop_front();
    const auto caller = callers_.emplace(callers_.end());
    const std::string refusal =
        refusal_frame({.fault = Fault::Unreachable,
                       .problem = fmt::format("this controller stands by, and {} leads", *leader_),
                       .fix = "run the command there"});
    caller->emplace(loop_, std::move(socket),
                    net::Channel::Handlers{.on_message = [=](std::string_view) { (*caller)->send(refusal); },
                                           .on_closed = [=, this](const Error&) { callers_.erase(caller); }});
  }

  const Candidacy& candidacy_;
  const Variant& variant_;
  bool is_patient_;
  net::Loop loop_;
  Watch watch_;
  Result<std::optional<Election>> outcome_;
  std::optional<std::string> leader_;
  std::string noted_;
  os::Descriptor pid_file_;
  std::shared_ptr<void> service_;
  std::optional<net::Listener> listener_;
  std::list<std::optional<net::Channel>> callers_;
  net::Timer timer_{loop_};
  Worker worker_{loop_, "election"};
};

}  // namespace

Duration Candidacy::interval() const { return std::min(timeout / kIntervalsInTimeout, kLongestInterval); }

Result<> share_authority(Election& election, const os::ClusterDirectory& directory) {
  using store::sql::kAuthority;
  const Result<std::string> own =
      os::exists(directory.authority()) ? os::read_file(directory.authority()) : "";
  if (!own) return fail(own.error());
  const Result<std::string> stored =
      own->empty() ? election.shared_file(kAuthority).map([](const auto& file) { return file.value_or(""); })
                   : election.offer_file(kAuthority, *own);
  if (!stored) return fail(stored.error());
  if (*stored == *own) return {};
  // Nothing has been signed with its own, unless this host has joined.
  const Result<net::Credentials> host = net::Credentials::load(directory.credentials());
  const Result<net::Authority> authority = net::Authority::from(*stored);
  if (!os::exists(directory.credentials()) ||
      (host && authority && host->authority == authority->certificate()))
    return os::replace_file(directory.authority(), *stored, 0600);
  return fail({.fault = Fault::InUse,
               .place = directory.root,
               .problem = "the store is that of another cluster than the one that this host has joined",
               .fix = "name another directory, or another database"});
}

Result<std::optional<Election>> stand_by(const Candidacy& candidacy, const Variant& variant,
                                         bool is_patient) {
  ::unlink(candidacy.directory.pid_file("standby").c_str());
  return Standby{candidacy, variant, is_patient}.run();
}

}  // namespace gangway::controller
