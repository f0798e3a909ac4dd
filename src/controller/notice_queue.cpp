#include "controller/notice_queue.h"

#include <fmt/core.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <bit>
#include <csignal>
#include <thread>

#include "base/spoken.h"
#include "controller/log.h"
#include "os/clock.h"
#include "os/descriptor.h"
#include "os/process.h"
#include "os/site_program.h"

namespace gangway::controller {
namespace {

constexpr std::chrono::microseconds kLongestPause{20'000};

Result<> run(SiteCall call, Duration timeout, const std::atomic<bool>& is_cut_off) {
  if (is_cut_off) return fail(Fault::System, "the controller has stopped");
  const os::Descriptor input{::memfd_create("notice", MFD_CLOEXEC)};
  const os::Descriptor output{::memfd_create("output", MFD_CLOEXEC)};
  if (!input || !output || !os::write_all(input.get(), call.input) || ::lseek(input.get(), 0, SEEK_SET) != 0)
    return os::system_failure("cannot hold its input");
  const Result<pid_t> child =
      os::start_site_program(std::move(call.command), std::move(call.environment), output.get(), input.get());
  if (!child) return fail(child.error());

  const Duration deadline = os::monotonic_now() + timeout;
  int status = 0;
  for (std::chrono::microseconds pause{500}; ::waitpid(*child, &status, WNOHANG) == 0;
       pause = std::min(pause * 5 / 4, kLongestPause)) {
    if (is_cut_off || os::monotonic_now() >= deadline) {
      ::kill(-*child, SIGKILL);
      ::waitpid(*child, &status, 0);
      return fail(Fault::System, "it was killed after " + spoken(timeout));
    }
    std::this_thread::sleep_for(pause);
  }
  if (status == 0) return {};
  return fail(Fault::System, os::failure_words(os::exit_of(status), os::last_words(output.get())));
}

// A flood must not fill the log.
bool is_worth_logging(std::uint64_t count) { return count <= 10 || std::has_single_bit(count); }

}  // namespace

NoticeQueue::~NoticeQueue() {
  const Duration end = os::monotonic_now() + bounds_.time_at_stop;
  while (unsent_ > 0 && os::monotonic_now() < end) std::this_thread::sleep_for(kLongestPause);
  if (const std::size_t lost = unsent_; lost > 0)
    log_warning(fmt::format("the controller stops with {} unsent to the {}", counted(lost, "notice"), name_));
  is_cut_off_ = true;
}

void NoticeQueue::add(Notice notice, std::shared_ptr<const NoticeSite> site) {
  const std::uint32_t uid = notice.job.user->uid.value_or(0);
  std::string label = job_label(notice.job);
  if (waiting_of_user_[uid] >= bounds_.most_waiting - waiting_) {
    if (is_worth_logging(++dropped_))
      log_warning(fmt::format("the {} for job {} is dropped, since {} wait ({} dropped so far)", name_, label,
                              waiting_, dropped_));
    return;
  }
  ++waiting_of_user_[uid];
  ++waiting_;
  ++unsent_;
  if (!worker_) worker_ = std::make_unique<Worker>(loop_, name_);
  worker_->run(
      uid,
      [this, notice = std::move(notice), site = std::move(site)] {
        Result<> all;
        for (SiteCall& call : compose_(notice, *site)) {
          if (Result<> ran = run(std::move(call), site->programs.timeout, is_cut_off_); !ran)
            all = std::move(ran);
        }
        --unsent_;
        return all;
      },
      [this, uid, label = std::move(label)](const Result<>& ran) {
        --waiting_of_user_[uid];
        --waiting_;
        failed_in_a_row_ = ran ? 0 : failed_in_a_row_ + 1;
        if (!ran && is_worth_logging(failed_in_a_row_))
          log_warning(fmt::format("the {} for job {} failed: {}", name_, label, ran.error().text()));
      });
}

}  // namespace gangway::controller
