#pragma once

#include <functional>
#include <map>
#include <memory>
#include <string>
#include <vector>

#include "base/result.h"

namespace gangway::dashboard {

struct Question {
  // Of a view, such as "queue".
  std::string name;
  std::map<std::string, std::string> parameters;
  // The name of the user who asks.
  std::string user;
  bool is_operator = false;
};

// What the page shows, as JSON that only the page reads. It asks the controller as any command does, on
// threads of its own, and all viewers share the answers: their number adds little to the controller's work.
class Views {
 public:
  using Done = std::function<void(Result<std::string>)>;

  explicit Views(std::string socket_path);
  // Nothing is called back after this.
  ~Views();
  Views(const Views&) = delete;
  Views& operator=(const Views&) = delete;

  // `done` may be called on any thread, and must not block or ask again.
  void ask(Question question, Done done);

 private:
  struct Lane;
  std::string socket_path_;
  std::vector<std::shared_ptr<Lane>> lanes_;
};

}  // namespace gangway::dashboard
