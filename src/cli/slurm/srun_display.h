#pragma once

#include <functional>
#include <list>
#include <mutex>
#include <thread>

#include "cli/slurm/local_display.h"
#include "client/display_tunnel.h"

namespace gangway::cli {

// Joins the X clients of a step to the user's display. It has a thread of its own, so that a reader of the
// output who stalls freezes no window.
class DisplayForwarder {
 public:
  // Returns a connection to the slot's keeper that has asked for that X client, or none.
  using Connect = std::function<os::Descriptor(std::size_t slot, std::uint64_t x_client)>;

  DisplayForwarder(const LocalDisplay& display, Connect connect);
  ~DisplayForwarder();
  DisplayForwarder(const DisplayForwarder&) = delete;
  DisplayForwarder& operator=(const DisplayForwarder&) = delete;

  void add(std::size_t slot, const wire::stream::DisplayWanted& wanted);

 private:
  struct Passage {
    std::size_t slot = 0;
    wire::stream::DisplayWanted wanted;
    DisplayTunnel tunnel{DisplayTunnel::End::Client};
    // Without one, the X client is hung up on.
    os::Descriptor server;
    os::Descriptor link;
    Duration next_try{};
  };

  void run();
  // False when it is over.
  bool carry(Passage& passage);

  const LocalDisplay& display_;
  Connect connect_;
  os::Descriptor bell_;
  std::thread thread_;

  // For all below.
  std::mutex mutex_;
  std::list<Passage> arrivals_;
  bool is_closing_ = false;
};

}  // namespace gangway::cli
