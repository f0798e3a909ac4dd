#include "kube/api/access.h"

#include <fmt/core.h>
#include <openssl/evp.h>
#include <unistd.h>

#include <algorithm>

#include "base/text.h"
#include "config/document.h"
#include "net/openssl.h"
#include "os/environment.h"
#include "os/files.h"

namespace gangway::kube {
namespace {

using config::Value;

constexpr std::size_t kLargestFile = std::size_t{4} << 20U;
constexpr std::string_view kServiceAccount = "/var/run/secrets/kubernetes.io/serviceaccount";

struct File {
  std::string path;
  std::shared_ptr<const Value> root;
  bool is_secret = false;
};

// A cluster, a user or a context.
struct Entry {
  std::string path;
  const Value* value;

  [[nodiscard]] std::string text(std::string_view key) const {
    const Value* found = value->find(key);
    return found == nullptr ? "" : found->text;
  }
  [[nodiscard]] bool has(std::string_view key) const {
    const Value* found = value->find(key);
    return found != nullptr && !(found->text.empty() && found->entries.empty());
  }
  [[nodiscard]] std::string file(std::string_view key) const {
    return os::absolute_path(text(key), os::parent_directory(path));
  }
  [[nodiscard]] tl::unexpected<Error> refuse(std::string_view key, Error error) const {
    const Value* found = value->find(key);
    error.place = fmt::format("{}:{}", path, (found == nullptr ? value : found)->line);
    return fail(std::move(error));
  }
};

Result<Entry> find_entry(const std::vector<File>& files, const std::string& type, const std::string& name) {
  for (const File& file : files) {
    const Value* list = file.root->find(type + 's');
    if (list == nullptr) continue;
    for (const auto& item : list->items) {
      const Value* content = item->find(type);
      if (Entry{file.path, item.get()}.text("name") == name && content != nullptr)
        return Entry{file.path, content};
    }
  }
  return fail(Error{.place = files.front().path,
                    .problem = fmt::format("there is no {} named '{}'", type, name),
                    .fix = "see what there is with 'kubectl config view'"});
}

std::optional<std::string> from_base64(const std::string& text) {
  const std::unique_ptr<EVP_ENCODE_CTX, net::openssl::Free<EVP_ENCODE_CTX_free>> state{EVP_ENCODE_CTX_new()};
  std::vector<unsigned char> bytes(text.size());
  int count = 0;
  int last = 0;
  EVP_DecodeInit(state.get());
  if (EVP_DecodeUpdate(state.get(), bytes.data(), &count, reinterpret_cast<const unsigned char*>(text.data()),
                       static_cast<int>(text.size())) < 0 ||
      EVP_DecodeFinal(state.get(), bytes.data() + count, &last) < 0 || count + last == 0)
    return std::nullopt;
  return std::string(bytes.begin(), bytes.begin() + count + last);
}

// From KEY-data, or else from the file that KEY names.
Result<> read_pem(const Entry& entry, const std::string& key, std::string& pem) {
  const std::string inline_key = key + "-data";
  if (entry.has(inline_key)) {
    const std::optional<std::string> decoded = from_base64(entry.text(inline_key));
    if (!decoded) {
      return entry.refuse(inline_key, {.problem = inline_key + " is not base64",
                                       .fix = "give the output of 'base64 -w0 FILE'"});
    }
    pem = *decoded;
  } else if (entry.has(key)) {
    const Result<std::string> content = os::read_file(entry.file(key), kLargestFile);
    if (!content) return entry.refuse(key, {.problem = key + ": " + content.error().text()});
    pem = *content;
  }
  return {};
}

bool fits_a_header(std::string_view text) {
  return std::ranges::all_of(text, [](char letter) { return letter > ' ' && letter <= '~'; });
}

Result<> set_server(std::string_view url, Access& access) {
  access.server = url;
  access.uses_tls = !url.starts_with("http://");
  if (url.starts_with("https://") || !access.uses_tls) url.remove_prefix(url.find("//") + 2);
  while (url.ends_with('/')) url.remove_suffix(1);
  const std::size_t slash = std::min(url.find('/'), url.size());
  const auto endpoint = os::Endpoint::parse(url.substr(0, slash), access.uses_tls ? 443 : 80);
  if (!endpoint || !fits_a_header(url)) {
    return fail(Fault::Invalid, fmt::format("'{:.200}' is not a server's address", access.server),
                "write it as in https://10.0.0.1:6443");
  }
  access.endpoint = *endpoint;
  access.server_name = endpoint->host;
  access.prefix = url.substr(slash);
  return {};
}

Result<> read_cluster(const Entry& cluster, Access& access) {
  if (const Result<> set = set_server(cluster.text("server"), access); !set)
    return cluster.refuse("server", set.error());
  if (cluster.has("proxy-url")) {
    return cluster.refuse("proxy-url", {.problem = "proxy-url is not supported",
                                        .fix = "run Gangway where it reaches the API server directly"});
  }
  if (cluster.has("tls-server-name")) access.server_name = cluster.text("tls-server-name");
  const std::string insecure = lower_case(cluster.text("insecure-skip-tls-verify"));
  access.trusts_anyone = insecure == "true" || insecure == "yes" || insecure == "on";
  return read_pem(cluster, "certificate-authority", access.authorities);
}

Result<> read_user(const Entry& user, Access& access) {
  for (const char* key : {"exec", "auth-provider", "username", "as"}) {
    if (!user.has(key)) continue;
    return user.refuse(key, {.problem = fmt::format("a user with '{}' is not supported", key),
                             .fix = "give it a token, a tokenFile or a client certificate, or run Gangway in "
                                    "the cluster under a service account"});
  }
  access.token = trim(user.text("token"));
  if (!fits_a_header(access.token))
    return user.refuse("token", {.problem = "the token has a blank in it", .fix = "put it on one line"});
  if (user.has("tokenFile")) {
    access.token_file = user.file("tokenFile");
    const Result<std::string> token = read_token(access.token_file);
    if (!token) return user.refuse("tokenFile", {.problem = "tokenFile: " + token.error().text()});
    access.token = *token;
  }
  if (Result<> read = read_pem(user, "client-certificate", access.certificate); !read) return read;
  if (Result<> read = read_pem(user, "client-key", access.key); !read) return read;
  if (access.certificate.empty() == access.key.empty()) return {};
  return user.refuse("client-key", {.problem = "the user has only one of client-certificate and client-key",
                                    .fix = "give both"});
}

Result<Access> read_context(const std::vector<File>& files, const std::string& name) {
  const Result<Entry> context = find_entry(files, "context", name);
  if (!context) return fail(context.error());
  Access access;
  Result<> read = find_entry(files, "cluster", context->text("cluster")).and_then([&](const Entry& cluster) {
    return read_cluster(cluster, access);
  });
  if (read && context->has("user")) {
    read = find_entry(files, "user", context->text("user")).and_then([&](const Entry& user) -> Result<> {
      for (const char* key : {"tokenFile", "client-certificate", "client-key"}) {
        if (!files.front().is_secret || !user.has(key)) continue;
        return user.refuse(key,
                           {.problem = fmt::format("a kubeconfig in a Secret may have no '{}'", key),
                            .fix = "put the credentials in it, as 'kubectl config view --flatten' does"});
      }
      return read_user(user, access);
    });
  }
  if (!read) return fail(read.error());
  return access;
}

Result<File> parse_file(const std::string& text, const std::string& path) {
  auto root = config::parse_document(text);
  if (root) return File{path, *root};
  root.error().place = path + ':' + root.error().place;
  return fail(root.error());
}

Result<Access> read_current_context(const std::vector<File>& files) {
  for (const File& file : files) {
    const std::string name = Entry{file.path, file.root.get()}.text("current-context");
    if (!name.empty()) return read_context(files, name);
  }
  return fail(Error{.place = files.front().path,
                    .problem = "there is no current-context",
                    .fix = "choose one with 'kubectl config use-context NAME'"});
}

Result<Access> read_service_account(const std::string& host) {
  Access access;
  const std::string port = os::variable("KUBERNETES_SERVICE_PORT").value_or("443");
  const std::string url = fmt::format("https://{}:{}", contains(host, ':') ? '[' + host + ']' : host, port);
  if (const Result<> set = set_server(url, access); !set) return fail(set.error());
  access.token_file = fmt::format("{}/token", kServiceAccount);
  const Result<std::string> token = read_token(access.token_file);
  const Result<std::string> authorities = os::read_file(fmt::format("{}/ca.crt", kServiceAccount));
  if (!token || !authorities) {
    return fail(Fault::Invalid, (token ? authorities : token).error().text(),
                "set automountServiceAccountToken: true in Gangway's pod, or set KUBECONFIG");
  }
  access.token = *token;
  access.authorities = *authorities;
  return access;
}

}  // namespace

Result<std::string> read_token(const std::string& path) {
  const Result<std::string> content = os::read_file(path, kLargestFile);
  if (!content) return fail(content.error());
  const std::string_view token = trim(*content);
  if (!token.empty() && fits_a_header(token)) return std::string{token};
  return fail(Error{.place = path, .problem = "this is not a token", .fix = "put one token on one line"});
}

Result<Access> read_kubeconfig(const std::vector<std::string>& paths, const std::string& context) {
  std::vector<File> files;
  for (const std::string& path : paths) {
    if (::access(path.c_str(), F_OK) != 0) continue;
    const Result<File> file = os::read_file(path, kLargestFile).and_then([&](const std::string& text) {
      return parse_file(text, path);
    });
    if (!file) return fail(file.error());
    files.push_back(*file);
  }
  if (files.empty()) {
    return fail(Fault::Invalid, "there is no kubeconfig at " + join(paths, " or "),
                "set KUBECONFIG to the file that kubectl uses");
  }
  return context.empty() ? read_current_context(files) : read_context(files, context);
}

Result<Access> read_secret_kubeconfig(const std::string& base64, const std::string& place) {
  const std::optional<std::string> text = from_base64(base64);
  if (!text) {
    return fail(Error{.place = place,
                      .problem = "it is missing, or has no key 'kubeconfig'",
                      .fix = "make it with --from-file=kubeconfig=FILE"});
  }
  return parse_file(*text, place).and_then([](File file) {
    file.is_secret = true;
    return read_current_context({std::move(file)});
  });
}

Result<Access> find_access() {
  if (const auto paths = os::variable("KUBECONFIG")) return read_kubeconfig(split_list(*paths, ':'));
  if (const auto host = os::variable("KUBERNETES_SERVICE_HOST")) return read_service_account(*host);
  return read_kubeconfig({os::variable("HOME").value_or("") + "/.kube/config"});
}

}  // namespace gangway::kube
