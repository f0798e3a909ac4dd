// Admits to a node those who have a job on it, and makes each such login part of the job. See docs/logins.md.

#include <fcntl.h>
#include <glob.h>
#include <poll.h>
#include <pwd.h>
#include <security/pam_ext.h>
#include <security/pam_modules.h>
#include <security/pam_modutil.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>
#include <syslog.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <chrono>
#include <span>
#include <sstream>
#include <string>
#include <vector>

#include "wire/login_words.h"

namespace {

namespace login = gangway::wire::login;
using Words = std::vector<std::string>;

constexpr std::chrono::seconds kTimeForKeeper{10};

struct Options {
  std::string directory = "/var/lib/gangway";
  std::string node = "*";
  Words admitted;
};

void add_words(Words& words, std::istream&& text, char separator) {
  for (std::string word; std::getline(text, word, separator);) words.push_back(word);
}

Options read_options(pam_handle_t* pam, std::span<const char*> arguments) {
  Options options;
  for (const std::string_view argument : arguments) {
    const std::string value{argument.substr(argument.find('=') + 1)};
    if (argument.starts_with("dir=")) {
      options.directory = value;
    } else if (argument.starts_with("node=")) {
      options.node = value;
    } else if (argument.starts_with("admit=")) {
      add_words(options.admitted, std::istringstream{value}, ',');
    } else {
      ::pam_syslog(pam, LOG_ERR,
                   "'%s' is not an option; use dir=, node= or admit=", std::string{argument}.c_str());
    }
  }
  return options;
}

Words paths_like(const std::string& pattern) {
  glob_t found{};
  ::glob(pattern.c_str(), 0, nullptr, &found);
  Words paths{found.gl_pathv, found.gl_pathv + found.gl_pathc};
  ::globfree(&found);
  return paths;
}

// Whoever can write the file could admit anyone.
std::string operators_in(pam_handle_t* pam, const std::string& path) {
  const int file = ::open(path.c_str(), O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC);
  struct stat status{};
  std::string text;
  if (::fstat(file, &status) == 0 && status.st_uid == 0 && (status.st_mode & (S_IWGRP | S_IWOTH)) == 0) {
    text.resize(static_cast<std::size_t>(status.st_size));
    if (::read(file, text.data(), text.size()) != status.st_size) text.clear();
  } else {
    ::pam_syslog(pam, LOG_ERR, "%s is ignored: it must be a file that only root can write", path.c_str());
  }
  ::close(file);
  return text;
}

// It asks no daemon, so that these people can get in to mend one.
bool needs_no_job(pam_handle_t* pam, const passwd& user, const Options& options) {
  if (user.pw_uid == 0) return true;
  Words entries = options.admitted;
  for (const std::string& path : paths_like(options.directory + "/spool/" + options.node + "/operators"))
    add_words(entries, std::istringstream{operators_in(pam, path)}, '\n');
  // Names come first, since groups may need a directory service that is down.
  const auto is_name = [&](const std::string& entry) { return entry == user.pw_name || entry == "*"; };
  const auto is_group = [&](const std::string& entry) {
    return entry.starts_with('@') && ::pam_modutil_user_in_group_nam_nam(pam, user.pw_name, &entry[1]) == 1;
  };
  return std::ranges::any_of(entries, is_name) || std::ranges::any_of(entries, is_group);
}

// Empty unless the whole answer comes in time, and from root.
Words exchange(int socket, const std::string& path, const std::string& question) {
  sockaddr_un address{.sun_family = AF_UNIX};
  path.copy(address.sun_path, sizeof address.sun_path - 1);
  ucred keeper{};
  socklen_t size = sizeof keeper;
  if (::connect(socket, reinterpret_cast<const sockaddr*>(&address), sizeof address) != 0 ||
      ::getsockopt(socket, SOL_SOCKET, SO_PEERCRED, &keeper, &size) != 0 || keeper.uid != 0 ||
      ::send(socket, question.data(), question.size(), MSG_NOSIGNAL) < 0) {
    return {};
  }
  using std::chrono::steady_clock;
  const auto deadline = steady_clock::now() + kTimeForKeeper;
  std::string answer;
  while (steady_clock::now() < deadline) {
    pollfd watched{.fd = socket, .events = POLLIN};
    const auto left = std::chrono::ceil<std::chrono::milliseconds>(deadline - steady_clock::now());
    if (::poll(&watched, 1, std::max(static_cast<int>(left.count()), 0)) <= 0) continue;
    std::array<char, 4096> block{};
    const ssize_t count = ::recv(socket, block.data(), block.size(), 0);
    if (count <= 0) break;
    answer.append(block.data(), static_cast<std::size_t>(count));
  }
  Words words;
  add_words(words, std::istringstream{answer}, '\0');
  if (words.size() < 3 || !words.back().empty()) return {};
  words.pop_back();
  return words;
}

// A host has one keeper, except under `gangway up --nodes`.
Words ask_keepers(std::string_view verb, const passwd& user, const Options& options) {
  Words best{std::string{login::kNo},
             "Gangway is not answering on this node, so only its operators can log in. Try again later."};
  const std::string question = std::string{verb} + '\0' + std::to_string(user.pw_uid) + '\0';
  for (const std::string& path : paths_like(options.directory + "/run/logins-" + options.node + ".sock")) {
    const int socket = ::socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
    Words answer = exchange(socket, path, question);
    ::close(socket);
    if (!answer.empty()) best = std::move(answer);
    if (best.front() == login::kYes) break;
  }
  return best;
}

int decide(pam_handle_t* pam, int flags, std::span<const char*> arguments, std::string_view verb,
           int refusal) {
  const char* name = nullptr;
  if (::pam_get_user(pam, &name, nullptr) != PAM_SUCCESS) return refusal;
  const passwd* user = ::pam_modutil_getpwnam(pam, name);
  if (user == nullptr) return PAM_USER_UNKNOWN;
  const Options options = read_options(pam, arguments);
  if (needs_no_job(pam, *user, options)) return PAM_SUCCESS;

  const Words answer = ask_keepers(verb, *user, options);
  const char* text = answer[1].c_str();
  const bool may_speak = (static_cast<unsigned>(flags) & PAM_SILENT) == 0;
  if (answer.front() != login::kYes) {
    ::pam_syslog(pam, LOG_NOTICE, "refused %s: %s", name, text);
    if (may_speak) ::pam_prompt(pam, PAM_ERROR_MSG, nullptr, "Access denied by pam_gangway: %s", text);
    return refusal;
  }
  if (verb == login::kCheck) return PAM_SUCCESS;
  for (const std::string& variable : std::span{answer}.subspan(2)) ::pam_putenv(pam, variable.c_str());
  ::pam_syslog(pam, LOG_INFO, "admitted %s: %s", name, text);
  if (may_speak) ::pam_prompt(pam, PAM_TEXT_INFO, nullptr, "%s", text);
  return PAM_SUCCESS;
}

}  // namespace

extern "C" {

// sshd may run this in a process that it forks for the purpose, so nothing is moved or remembered here.
int pam_sm_acct_mgmt(pam_handle_t* pamh, int flags, int argc, const char** argv) {
  return decide(pamh, flags, {argv, argv + argc}, login::kCheck, PAM_PERM_DENIED);
}

int pam_sm_open_session(pam_handle_t* pamh, int flags, int argc, const char** argv) {
  return decide(pamh, flags, {argv, argv + argc}, login::kEnter, PAM_SESSION_ERR);
}

int pam_sm_close_session(pam_handle_t* /*pamh*/, int /*flags*/, int /*argc*/, const char** /*argv*/) {
  return PAM_SUCCESS;
}
}
