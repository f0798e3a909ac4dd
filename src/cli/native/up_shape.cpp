#include "cli/native/up_shape.h"

#include <fmt/core.h>
#include <unistd.h>

#include <array>

#include "base/text.h"
#include "os/files.h"
#include "os/host_name.h"

namespace gangway::cli {
namespace {

struct Number {
  std::string_view option;
  std::optional<std::uint32_t> UpShape::* member;
  std::uint32_t least;
  std::uint32_t most;
  std::string_view unit;
};

constexpr std::array kNumbers{
    Number{"nodes", &UpShape::nodes, 1, 1000, "nodes"},
    Number{"cpus", &UpShape::cpus, 1, 65536, "CPUs"},
    Number{"mem", &UpShape::memory_mib, 1, 1U << 30U, "megabytes"},
    Number{"gpus", &UpShape::gpus, 0, 1024, "GPUs"},
};

// Lines of OPTION=VALUE.
std::string path_in(const os::ClusterDirectory& directory) { return directory.state() + "/up-options"; }

}  // namespace

Result<UpShape> UpShape::load(const os::ClusterDirectory& directory) {
  const std::string path = path_in(directory);
  UpShape shape;
  if (::access(path.c_str(), F_OK) != 0) return shape;
  const Result<std::string> text = os::read_file(path);
  if (!text) return fail(text.error());
  for (const std::string& line : split_list(*text, '\n')) {
    const std::vector<std::string_view> parts = split(line, '=');
    if (parts.front() == "host") {
      shape.host = parts.back();
    } else if (auto read = shape.set(parts.front(), parts.back()); !read) {
      return fail({.place = path,
                   .problem = read.error().problem,
                   .fix = "remove the file and give the options again"});
    }
  }
  return shape;
}

Result<> UpShape::save(const os::ClusterDirectory& directory) const {
  std::string text = fmt::format("host={}\n", host);
  for (const Number& number : kNumbers) {
    if (const auto& value = this->*number.member) text += fmt::format("{}={}\n", number.option, *value);
  }
  return os::replace_file(path_in(directory), text, 0600);
}

Result<> UpShape::set(std::string_view option, std::string_view value) {
  for (const Number& number : kNumbers) {
    if (number.option != option) continue;
    const auto count = parse_number<std::uint32_t>(value);
    if (!count || *count < number.least || *count > number.most) {
      return fail({.place = fmt::format("--{}", option),
                   .problem = fmt::format("'{}' is not a number of {}", value, number.unit),
                   .fix = fmt::format("use a whole number from {} to {}", number.least, number.most)});
    }
    this->*number.member = count;
    return {};
  }
  return fail(Fault::Invalid, fmt::format("'{}' is not an option", option));
}

UpShape UpShape::updated(const UpShape& given) const {
  UpShape shape = *this;
  for (const Number& number : kNumbers) {
    if (given.*number.member) shape.*number.member = given.*number.member;
  }
  if (shape.host.empty()) shape.host = os::short_host_name();
  return shape;
}

std::vector<std::string> UpShape::node_names() const {
  if (!nodes) return host.empty() ? std::vector<std::string>{} : std::vector{host};
  std::vector<std::string> names;
  for (std::uint32_t n = 1; n <= *nodes; ++n) names.push_back(fmt::format("n{}", n));
  return names;
}

std::vector<std::string> UpShape::agent_options() const {
  std::vector<std::string> options;
  for (const Number& number : kNumbers) {
    const auto& value = this->*number.member;
    if (value && number.member != &UpShape::nodes)
      options.push_back(fmt::format("--{}={}", number.option, *value));
  }
  return options;
}

}  // namespace gangway::cli
