#include "store/location.h"

#include <fmt/core.h>
#include <unistd.h>

#include "base/text.h"
#include "os/files.h"
#include "os/pid_file.h"
#include "store/postgres/connection.h"
#include "store/postgres/election.h"
#include "store/postgres/postgres_store.h"
#include "store/sqlite/sqlite_store.h"

namespace gangway::store {

Result<Location> Location::of(const os::ClusterDirectory& directory) {
  const std::string file = directory.store_url();
  if (::access(file.c_str(), F_OK) != 0 && errno == ENOENT) return Location{.path = directory.store()};
  const Result<std::string> content = os::read_file(file);
  if (!content) return fail(content.error());
  std::string url{trim(*content)};
  if (auto described = postgres::describe_url(url); !described) {
    described.error().place = file;
    return fail(described.error());
  }
  return Location{directory.store(), std::move(url)};
}

std::string Location::text() const { return is_shared() ? postgres::describe_url(url).value_or("") : path; }

Result<std::string> parse_store(std::string_view typed) {
  std::string url{trim(typed)};
  if (url == "sqlite") return std::string{};
  return postgres::describe_url(url).map([&](const std::string& /*description*/) { return url; });
}

Result<> save_url(const os::ClusterDirectory& directory, const std::string& url) {
  return os::replace_file(directory.store_url(), url + '\n', 0600);
}

Result<> use_store(const os::ClusterDirectory& directory, std::string_view typed) {
  const Result<std::string> url = parse_store(typed);
  if (!url) return fail(url.error());
  const Result<Location> now = Location::of(directory);
  if (!now) return fail(now.error());
  if (*url == now->url) return {};
  if (url->empty()) {
    return fail(Fault::InUse, fmt::format("the jobs of {} are in {}", directory.root, now->text()),
                "leave --store out, or take them elsewhere with `gangway store backup` and `restore`");
  }
  if (!now->is_shared() && ::access(now->path.c_str(), F_OK) == 0) {
    return fail(Fault::InUse, fmt::format("the jobs of {} are in {}", directory.root, now->path),
                "move them with `gangway store migrate`, or name another directory");
  }
  if (os::pid_file_holder(directory.pid_file("controller"))) {
    return fail(Fault::Busy, "the controller is running with another URL",
                "stop it first; running jobs go on without it");
  }
  // A new password or host must lead to the same store, and a slip must not start an empty one.
  const Result<> usable = now->is_shared()
                              ? postgres::Election::open(*url).map([](const postgres::Election& /*open*/) {})
                              : postgres::create_store(*url);
  return usable.and_then([&] { return save_url(directory, *url); });
}

Result<std::unique_ptr<Store>> open_store(const Location& location) {
  return location.is_shared() ? postgres::open_store(location.url) : sqlite::open_store(location.path);
}

}  // namespace gangway::store
