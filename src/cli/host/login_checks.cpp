#include "cli/host/login_checks.h"

#include <fmt/core.h>
#include <glob.h>
#include <unistd.h>

#include <algorithm>
#include <sstream>

#include "base/base_name.h"
#include "base/text.h"
#include "cli/slurm/local_display.h"
#include "os/environment.h"
#include "os/files.h"
#include "os/keeper_paths.h"
#include "os/paths.h"
#include "os/tcp_socket.h"
#include "os/unix_socket.h"

namespace gangway::cli {
namespace {

using enum Verdict;
using Words = std::vector<std::string>;

constexpr int kDeepestInclude = 8;
constexpr const char* kSshdConfig = "/etc/ssh/sshd_config";
constexpr std::string_view kModule = "pam_gangway.so";

Words paths_like(const std::string& pattern) {
  glob_t found{};
  ::glob(pattern.c_str(), GLOB_BRACE, nullptr, &found);
  Words paths{found.gl_pathv, found.gl_pathv + found.gl_pathc};
  ::globfree(&found);
  return paths;
}

// The words of each line that has any, less comments.
std::vector<Words> lines_of(const std::string& path) {
  std::string text = os::read_file(path).value_or("");
  for (std::size_t at = 0; (at = text.find("\\\n", at)) != std::string::npos;) text.replace(at, 2, " ");
  std::vector<Words> lines;
  for (const std::string_view line : split(text, '\n')) {
    std::istringstream stream{std::string{line.substr(0, line.find('#'))}};
    Words words;
    for (std::string word; stream >> word;) words.push_back(word);
    if (!words.empty()) lines.push_back(std::move(words));
  }
  return lines;
}

// In lower case. The first that sshd comes to counts.
std::string sshd_setting(std::string_view key, const std::string& path = kSshdConfig, int depth = 0) {
  for (const Words& line : lines_of(path)) {
    const Words parts = split_list(lower_case(join(line, "=")), '=');
    if (parts.size() < 2) continue;
    if (parts[0] == "match") break;
    if (parts[0] == key) return parts[1];
    for (std::size_t i = 1; parts[0] == "include" && depth < kDeepestInclude && i < line.size(); ++i) {
      for (const std::string& part : paths_like(os::absolute_path(line[i], "/etc/ssh"))) {
        if (std::string value = sshd_setting(key, part, depth + 1); !value.empty()) return value;
      }
    }
  }
  return {};
}

struct PamRule {
  std::string control;
  std::string path;
  Words arguments;

  [[nodiscard]] std::string module() const { return std::string{base_name(path)}; }
};
using PamStack = std::vector<PamRule>;

void add_rules(PamStack& stack, std::string_view type, const std::string& service, int depth = 0) {
  if (depth > kDeepestInclude) return;
  for (const Words& line : lines_of(os::absolute_path(service, "/etc/pam.d"))) {
    if (line[0] == "@include" && line.size() > 1) add_rules(stack, type, line[1], depth + 1);
    if (line.size() < 3 || !equal_ignoring_case(line[0].substr(line[0].starts_with('-') ? 1 : 0), type))
      continue;
    auto word = line.begin() + 1;
    std::string control = *word++;
    while (control.starts_with('[') && !control.ends_with(']') && word != line.end())
      control += ' ' + *word++;
    if (word == line.end()) continue;
    if (control == "include" || control == "substack") {
      add_rules(stack, type, *word, depth + 1);
    } else {
      stack.push_back({std::move(control), *word, {word + 1, line.end()}});
    }
  }
}

PamStack sshd_stack(std::string_view type) {
  PamStack stack;
  add_rules(stack, type, "sshd");
  return stack;
}

// PAM looks in one folder, which holds its own modules. Rocky's is /usr/lib64/security.
bool can_be_found(const PamRule& rule) {
  if (rule.path.starts_with('/')) return os::exists(rule.path);
  const Words own = paths_like("{,/usr}/lib{,64,/*}/security/pam_permit.so");
  return std::ranges::any_of(own, [&](const std::string& module) {
    return os::exists(os::absolute_path(rule.path, os::parent_directory(module)));
  });
}

class PamCheck {
 public:
  PamCheck(std::vector<Finding>& findings, const os::ClusterDirectory& directory)
      : findings_{findings}, directory_{directory} {}

  [[nodiscard]] bool is_in_use() const {
    return in_account_ != account_.end() || in_session_ != session_.end();
  }

  void run(const Words& nodes) {
    const std::size_t before = findings_.size();
    if (in_account_ == account_.end() || in_session_ == session_.end()) {
      return note(Failed,
                  fmt::format("/etc/pam.d/sshd has no {} line for pam_gangway",
                              in_account_ == account_.end() ? "account" : "session"),
                  "add both lines from docs/logins.md");
    }
    check_rule(*in_account_);
    if (findings_.size() == before) check_rule(*in_session_);
    check_order();
    if (::access(kSshdConfig, R_OK) == 0 && sshd_setting("usepam") != "yes")
      note(Failed, "sshd does not use PAM, so anyone can log in", "set `UsePAM yes` in /etc/ssh/sshd_config");
    if (nodes.empty())
      note(Warning, "no job runs on this host, so pam_gangway admits only root and those in admit=",
           "use it on compute nodes only");
    for (const std::string& node : nodes) {
      if (::geteuid() == 0 && !os::connect_unix(os::KeeperPaths{directory_, node}.login_socket))
        note(Failed, fmt::format("the keeper of {} takes no logins, so only operators get in", node),
             "start it or, if it is of an earlier release, drain the node so that it is replaced");
    }
    if (findings_.size() == before) note(Ok, "ssh admits only root, operators and users with a job here");
  }

 private:
  void note(Verdict verdict, std::string text, std::string fix = {}) {
    findings_.push_back({"logins", verdict, std::move(text), std::move(fix)});
  }

  void check_rule(const PamRule& rule) {
    if (!can_be_found(rule))
      note(Failed, "PAM cannot find " + rule.path, "give its whole path in /etc/pam.d/sshd");
    if (equal_ignoring_case(rule.control, "optional") || equal_ignoring_case(rule.control, "sufficient"))
      note(Failed, fmt::format("pam_gangway is {}, so its refusals do not count", rule.control),
           "use the lines in docs/logins.md");
    std::string root = os::ClusterDirectory::of_system().root;
    for (const std::string& argument : rule.arguments) {
      if (argument.starts_with("dir=")) {
        root = argument.substr(argument.find('=') + 1);
      } else if (!argument.starts_with("node=") && !argument.starts_with("admit=")) {
        note(Failed, fmt::format("'{}' is no option of pam_gangway", argument), "use dir=, node= or admit=");
      }
    }
    if (os::real_path(root).value_or("") != os::real_path(directory_.root).value_or(""))
      note(Failed, "pam_gangway looks for jobs under " + root,
           fmt::format("put dir={} on both its lines", directory_.root));
  }

  void check_order() {
    if (const auto early = std::ranges::find(account_.begin(), in_account_, "sufficient", &PamRule::control);
        early != in_account_)
      note(Warning,
           fmt::format("{} lets its users pass pam_gangway's account line, and they are refused only later",
                       early->module()),
           "move that line of pam_gangway's above it");
    for (auto rule = session_.begin(); rule != session_.end(); ++rule) {
      const std::string module = rule->module();
      if (rule > in_session_ && (module == "pam_systemd.so" || module == "pam_limits.so")) {
        note(Failed, fmt::format("{} comes after pam_gangway, and undoes its hold on logins", module),
             "make pam_gangway's the last session line in /etc/pam.d/sshd");
      } else if (module == "pam_systemd.so") {
        note(Warning, "with pam_systemd, users can leave their jobs by `systemd-run --user`",
             "take it out of sshd's sessions on compute nodes");
      }
    }
  }

  std::vector<Finding>& findings_;
  const os::ClusterDirectory& directory_;
  const PamStack account_ = sshd_stack("account");
  const PamStack session_ = sshd_stack("session");
  PamStack::const_iterator in_account_ = std::ranges::find(account_, kModule, &PamRule::module);
  PamStack::const_iterator in_session_ = std::ranges::find(session_, kModule, &PamRule::module);
};

Finding check_user_limits() {
  for (const std::string& path : paths_like("{/etc,/run,/usr/lib}/systemd/system/user-.slice.d/*.conf")) {
    for (const Words& line : lines_of(path)) {
      if (line[0].starts_with("MemoryMax") || line[0].starts_with("MemoryLimit"))
        return {"logins", Ok, path + " limits each user here"};
    }
  }
  return {"logins", Warning, "one user can take all the memory of this login node",
          "install the limits in deploy/login-node, as docs/logins.md describes"};
}

void check_x11(std::vector<Finding>& findings, bool is_compute_node, bool is_login_node) {
  const auto note = [&](Verdict verdict, std::string text, std::string fix = {}) {
    findings.push_back({"x11", verdict, std::move(text), std::move(fix)});
  };
  if (const auto port = is_compute_node ? os::listen_tcp({"127.0.0.1", 0}) : os::Descriptor{}; !port)
    note(Warning, "jobs here can have no display: " + port.error().problem, "ip link set lo up");
  if (is_login_node && ::access(kSshdConfig, R_OK) == 0) {
    if (sshd_setting("x11forwarding") != "yes") {
      note(Warning, "`ssh -X` to this host gives users no display to forward",
           "if they need one, set `X11Forwarding yes` in /etc/ssh/sshd_config");
    } else if (sshd_setting("xauthlocation").empty() && !os::exists("/usr/bin/xauth")) {
      note(Warning, "sshd forwards no display without xauth", "install xauth");
    } else {
      note(Ok, "sshd forwards users' displays to this host");
    }
  }
  if (const auto name = os::variable("DISPLAY")) {
    const Result<LocalDisplay> display = LocalDisplay::find();
    display ? note(Ok, fmt::format("your display, {}, can be forwarded to jobs", *name))
            : note(Warning, display.error().problem, display.error().fix);
  }
}

}  // namespace

void check_logins(std::vector<Finding>& findings, const os::ClusterDirectory& directory, const Words& nodes) {
  const bool has_sshd = os::exists("/etc/pam.d/sshd");
  // People work on a controller's host that also runs jobs, as on a lab's one machine.
  const bool has_joined =
      os::exists(directory.relay_socket()) && !os::exists(directory.pid_file("controller"));
  if (PamCheck pam{findings, directory}; pam.is_in_use()) {
    pam.run(nodes);
  } else if (has_sshd && has_joined && !nodes.empty()) {
    findings.push_back({"logins", Warning, "users can log in here by ssh without a job",
                        "add pam_gangway, as docs/logins.md describes"});
  }
  const bool is_login_node = has_sshd && has_joined && nodes.empty();
  if (is_login_node) findings.push_back(check_user_limits());
  check_x11(findings, !nodes.empty(), is_login_node);
}

}  // namespace gangway::cli
