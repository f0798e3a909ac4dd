#include "controller/tenure.h"

#include <fmt/core.h>
#include <pthread.h>
#include <unistd.h>

#include <algorithm>
#include <cstdlib>

#include "base/spoken.h"
#include "base/text.h"
#include "controller/log.h"
#include "os/clock.h"
#include "os/environment.h"
#include "os/files.h"
#include "os/inherited_descriptors.h"
#include "os/paths.h"
#include "store/sql/state.h"

namespace gangway::controller {
namespace {

using namespace std::chrono_literals;
using store::postgres::Sighting;

constexpr Duration kBetweenPulses = 1s;
constexpr int kBeatsBetweenLooks = 4;
// Beyond the timeout, so that a leader that is only late is replaced by another's decision, if at all.
constexpr Duration kGrace = 2s;
constexpr Duration kLongestStall = 60s;
// A controller that was seen this lately is taken to be standing by.
constexpr Duration kLately = 30s;
constexpr std::size_t kMostOthers = 8;
constexpr const char* kSteppedDown = "GANGWAY_STEPPED_DOWN";

bool has_successor(const std::vector<Sighting>& others) {
  return !others.empty() && others.front().ago < kLately;
}

}  // namespace

Tenure::Tenure(Candidacy candidacy, store::postgres::Election election)
    : candidacy_{std::move(candidacy)},
      election_{std::move(election)},
      epoch_{election_.epoch()},
      beaten_at_{os::monotonic_now()} {
  // The first agents must hear of the others too. If this fails, the thread tries again.
  std::ignore = look_around();
  thread_ = std::thread{[this] { keep_beating(); }};
  ::pthread_setname_np(thread_.native_handle(), "election");
}

Tenure::~Tenure() {
  {
    const std::scoped_lock lock{mutex_};
    is_over_ = true;
  }
  wake_.notify_one();
  thread_.join();
}

void Tenure::keep_beating() {
  for (std::uint64_t beats = 1;; ++beats) {
    const Duration sent = os::monotonic_now();
    const Result<bool> leads = election_.beat();
    if (leads && beats % kBeatsBetweenLooks == 0) std::ignore = look_around();

    std::unique_lock lock{mutex_};
    if (is_over_) return;
    if (leads && !*leads) step_down("another controller has taken over");
    if (leads) beaten_at_ = sent;
    if (turned_at_ && sent - *turned_at_ > kLongestStall && has_successor(others_))
      step_down("its main thread has not turned for " + spoken(kLongestStall));
    if (wake_.wait_for(lock, candidacy_.interval(), [this] { return is_over_; })) return;
  }
}

Result<> Tenure::look_around() {
  // For new controllers to start from, and for those that stand by to compare theirs with.
  const std::string config = os::read_file(candidacy_.config_path).value_or("");
  if (config != shared_config_ && election_.share_file(store::sql::kConfiguration, config))
    shared_config_ = config;
  return election_.announce(candidacy_.self)
      .and_then([&] { return election_.controllers(); })
      .map([&](std::vector<Sighting> all) {
        std::erase_if(all, [&](const Sighting& one) { return one.controller == candidacy_.self; });
        all.resize(std::min(all.size(), kMostOthers));
        const std::scoped_lock lock{mutex_};
        others_ = std::move(all);
      });
}

void Tenure::watch_over(net::Timer& timer, Server& server) {
  std::unique_lock lock{mutex_};
  turned_at_ = os::monotonic_now();
  const Duration silence = *turned_at_ - beaten_at_;
  // Alone, it goes on answering listings: nobody can have taken over.
  if (silence > candidacy_.timeout + kGrace && has_successor(others_))
    step_down(fmt::format("it has not reached the store for {}", spoken(silence)));
  std::vector<std::string> addresses;
  addresses.reserve(others_.size());
  for (const Sighting& other : others_) addresses.push_back(other.controller.address);
  lock.unlock();

  server.name_other_controllers(std::move(addresses));
  if (silence < candidacy_.timeout) server.pulse();
  timer.after(kBetweenPulses, [this, &timer, &server] { watch_over(timer, server); });
}

void step_down(std::string_view why) {
  log_warning(fmt::format("this controller steps down, since {}", why));
  const std::string program = os::program_directory().value_or("") + "/gangwayd";
  std::string words = os::read_file("/proc/self/cmdline").value_or("");
  std::vector<char*> arguments;
  for (std::size_t at = 0; at < words.size(); at = words.find('\0', at) + 1) arguments.push_back(&words[at]);
  arguments.push_back(nullptr);

  std::string mark = fmt::format("{}=1", kSteppedDown);
  std::vector<char*> environment;
  if (!has_stepped_down()) environment.push_back(mark.data());
  for (char** entry = environ; *entry != nullptr; ++entry) environment.push_back(*entry);
  environment.push_back(nullptr);

  os::close_descriptors_on_exec(STDERR_FILENO + 1);
  ::execve(program.c_str(), arguments.data(), environment.data());
  log_warning(os::system_failure("cannot run " + program).value().text());
  std::_Exit(1);
}

bool has_stepped_down() { return os::variable(kSteppedDown).has_value(); }

}  // namespace gangway::controller
