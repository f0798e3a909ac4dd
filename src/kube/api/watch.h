#pragma once

#include <string>
#include <unordered_map>

#include "kube/api/calls.h"

namespace gangway::kube {

inline constexpr Kind kDefinition{
    "apiextensions.k8s.io", {"v1"}, "CustomResourceDefinition", "customresourcedefinitions"};

// Whether a cluster may lack it: it is a CRD's, or not yet a stable part of Kubernetes.
bool is_optional(const Kind& kind);
// Such as "podgroups.scheduling.volcano.sh", which is also the name of its CRD.
std::string resource_name(const Kind& kind);

// Follows one kind: lists it, watches from there, and lists again when the watch cannot go on.
class Watch {
 public:
  // `definitions` is the watch that tells of CRDs, if there is one.
  Watch(net::Loop& loop, Server& server, Calls& calls, const Kind& kind, WatchHandlers handlers,
        WatchScope scope, const Watch* definitions);

  [[nodiscard]] const Kind& kind() const { return kind_; }
  // Empty while the server is not known to have the kind.
  [[nodiscard]] std::string_view served_version() const { return served_version_; }
  void definition_changed();

 private:
  struct Known {
    std::string uid;
    // The last listing that had it.
    std::uint32_t listing = 0;
  };

  [[nodiscard]] bool is_told_of_definitions() const;
  [[nodiscard]] Request request(std::string_view version, const std::string& query) const;
  void list();
  void list_later(Duration longest);
  void ask_for_page(std::size_t choice, const std::string& continuation);
  void take_page(std::size_t choice, const Reply& reply);
  void on_absent();
  void on_refused(const Reply& reply);
  void end_listing();
  void tell_listed();

  void follow();
  void take_event(std::string_view line);
  void on_watch_end(const Result<Answer>& answer);
  void tell_object(JsonView object);

  Server& server_;
  Calls& calls_;
  const Kind& kind_;
  WatchHandlers handlers_;
  WatchScope scope_;
  const Watch* definitions_;
  Connection connection_;
  net::Timer delay_;
  Backoff backoff_;
  // By key.
  std::unordered_map<std::string, Known> known_;
  std::uint32_t listing_ = 0;
  std::string_view served_version_;
  std::string resource_version_;
  Duration followed_since_{};
  bool waits_to_list_ = false;
  bool expects_definition_ = false;
};

}  // namespace gangway::kube
