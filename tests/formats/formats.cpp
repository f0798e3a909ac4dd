// formats record         prints a sample of every kind of message and stored record: its bytes, and what they
// mean formats reread FILE    prints such a recording again, with what its bytes mean now formats policy FILE
// prints what a gangway.yaml means

#include <boost/algorithm/hex.hpp>
#include <cstdio>

#include "base/text.h"
#include "config/config.h"
#include "formats/catalogue.h"
#include "os/files.h"
#include "wire/calls.h"

namespace gangway::wire {
extern template void encode_to(std::string&, const Answer<ClusterInfo>&);
}

namespace gangway::formats {
namespace {

std::string message_lines(const std::string& kind, const std::string& bytes) {
  const auto entry = catalogue().find(kind);
  return "message " + kind + ' ' + boost::algorithm::hex_lower(bytes) + '\n' +
         (entry == catalogue().end() ? "  is no kind of message\n" : entry->second.describe(bytes));
}

std::string enumerator_line(const std::string& name) {
  const auto entry = enumerator_numbers().find(name);
  return "enumerator " + name + ' ' +
         (entry == enumerator_numbers().end() ? "is gone" : std::to_string(entry->second)) + '\n';
}

std::string record() {
  std::string text;
  Sampler sampler;
  for (const auto& [name, kind] : catalogue()) {
    for (const std::string& bytes : kind.samples(sampler)) text += message_lines(name, bytes);
  }
  for (const auto& [name, number] : enumerator_numbers()) text += enumerator_line(name);
  return text;
}

std::string reread(const std::string& recording) {
  std::string text;
  for (const std::string& line : split_list(recording, '\n')) {
    const std::vector<std::string> words = split_list(line, ' ');
    if (line.starts_with("message "))
      text += message_lines(words.at(1), boost::algorithm::unhex(words.at(2)));
    if (line.starts_with("enumerator ")) text += enumerator_line(words.at(1));
  }
  return text;
}

// Only the file of its table can describe a Policy, and there it travels in this answer.
std::string policy_lines(const Policy& policy) {
  wire::Answer<wire::ClusterInfo> answer;
  answer.reply.cluster.policy = policy;
  return catalogue().at("Answer<ClusterInfo>").describe(wire::encode(answer));
}

Result<std::string> run(const std::vector<std::string>& words) {
  if (words == std::vector<std::string>{"record"}) return record();
  if (words.size() == 2 && words[0] == "reread") return os::read_file(words[1]).map(reread);
  if (words.size() == 2 && words[0] == "policy") return config::read_policy_file(words[1]).map(policy_lines);
  return fail(Fault::Invalid, "that is not a command", "use record, reread FILE or policy FILE");
}

}  // namespace
}  // namespace gangway::formats

int main(int argc, char** argv) {
  const gangway::Result<std::string> text = gangway::formats::run({argv + 1, argv + argc});
  std::fputs((text ? *text : text.error().text() + '\n').c_str(), text ? stdout : stderr);
  return text ? 0 : 1;
}
