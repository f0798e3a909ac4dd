#include "os/http_settings.h"

#include <unistd.h>

#include "base/text.h"
#include "os/files.h"
#include "os/tcp_socket.h"

namespace gangway::os {
namespace {

// The address, and on the second line the folder.
std::string path_in(const ClusterDirectory& directory) { return directory.state() + "/http-options"; }

tl::unexpected<Error> refuse(std::string option, Error error) {
  error.place = std::move(option);
  return fail(std::move(error));
}

}  // namespace

Result<HttpSettings> HttpSettings::load(const ClusterDirectory& directory) {
  if (!exists(path_in(directory))) return HttpSettings{};
  return read_file(path_in(directory)).map([](const std::string& text) {
    const std::vector<std::string_view> lines = split(text, '\n');
    return HttpSettings{std::string{lines[0]}, std::string{lines.size() > 1 ? lines[1] : ""}};
  });
}

Result<> HttpSettings::save(const ClusterDirectory& directory) const {
  return replace_file(path_in(directory), address + '\n' + certificates + '\n', 0600);
}

Result<> HttpOptions::set_address(std::string_view text) {
  if (text == "off") {
    address = "";
    return {};
  }
  // A port alone is on loopback.
  const std::string_view port = text.starts_with(':') ? text.substr(1) : text;
  const Result<Endpoint> endpoint =
      Endpoint::parse(parse_number<std::uint32_t>(port) ? "127.0.0.1:" + std::string{port} : text, kHttpPort);
  if (!endpoint) return refuse("--http", endpoint.error());
  address = endpoint->text();
  return {};
}

Result<> HttpOptions::set_certificates(std::string_view folder) {
  const Result<std::string> here = current_directory();
  if (!here) return fail(here.error());
  certificates = folder.empty() ? "" : absolute_path(folder, *here);
  for (const char* name : {"/tls.crt", "/tls.key"}) {
    if (folder.empty() || exists(*certificates + name)) continue;
    return refuse("--http-certificates", {.problem = "there is no " + *certificates + name,
                                          .fix = "name a folder with tls.crt and tls.key"});
  }
  return {};
}

Result<bool> HttpOptions::adopt(const ClusterDirectory& directory) const {
  const Result<HttpSettings> earlier = HttpSettings::load(directory);
  if (!earlier) return fail(earlier.error());
  const HttpSettings wanted{address.value_or(earlier->address), certificates.value_or(earlier->certificates)};
  if (wanted.address.empty() && !certificates.value_or("").empty())
    return refuse("--http-certificates", {.problem = "no HTTP is served", .fix = "add --http ADDR"});
  if (wanted == *earlier) return false;
  // An address that cannot be had must not keep the controller from starting again.
  if (!wanted.address.empty() && wanted.address != earlier->address) {
    Result<Endpoint> endpoint = Endpoint::parse(wanted.address, kHttpPort);
    if (endpoint && http_url(directory).ends_with(':' + std::to_string(endpoint->port))) endpoint->port = 0;
    if (const auto tried = endpoint.and_then(listen_tcp); !tried) return refuse("--http", tried.error());
  }
  return wanted.save(directory).map([] { return true; });
}

std::string http_url_file(const ClusterDirectory& directory) { return directory.run() + "/http.url"; }

std::string http_url(const ClusterDirectory& directory) {
  return std::string{trim(read_file(http_url_file(directory)).value_or(""))};
}

}  // namespace gangway::os
