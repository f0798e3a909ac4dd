#pragma once

#include <csignal>
#include <thread>

namespace gangway::os {

// A thread that takes no signal, so that signals go on interrupting the calls of the one that starts it.
template <class Work>
std::thread start_deaf_thread(Work work) {
  sigset_t all;
  sigset_t before;
  ::sigfillset(&all);
  ::pthread_sigmask(SIG_BLOCK, &all, &before);
  std::thread thread{std::move(work)};
  ::pthread_sigmask(SIG_SETMASK, &before, nullptr);
  return thread;
}

}  // namespace gangway::os
