#include "cli/slurm/submit_container.h"

#include <fmt/core.h>

#include <algorithm>

#include "dialect/slurm/container_syntax.h"

namespace gangway::cli::container_value {
namespace {

template <class Value>
Checked<> checked(const Given& given, const Result<Value>& parsed) {
  if (parsed) return {};
  return refuse(fmt::format("--{}: {}", given.option->name, parsed.error().text()), "", kBadOptionStatus);
}

}  // namespace

Checked<> image(Submission& /*submission*/, const Given& given) {
  return checked(given, slurm::parse_container_image(given.value));
}

Checked<> name(Submission& /*submission*/, const Given& given) {
  return checked(given, slurm::parse_container_name(given.value));
}

Checked<> mounts(Submission& submission, const Given& given) {
  return checked(given, slurm::parse_container_mounts(given.value)).and_then([&] {
    return variables(submission, given);
  });
}

Checked<> variables(Submission& submission, const Given& given) {
  const auto earlier = std::find_if(
      submission.given.rbegin() + 1, submission.given.rend(),
      [&](const Given& each) { return each.option == given.option && each.origin == given.origin; });
  if (earlier == submission.given.rend()) return {};
  submission.given.back().value =
      submission.joined_values.emplace_back(fmt::format("{},{}", earlier->value, given.value));
  return {};
}

Checked<> choice(Submission& submission, const Given& given) {
  std::string_view first = given.option->name;
  const bool is_first = !first.starts_with("no-") && first != "container-readonly";
  if (!is_first) first = first.starts_with("no-") ? first.substr(3) : "container-writable";
  const auto options = submit_options();
  submission.given.back() = {
      &*std::ranges::find_if(options, [first](const SubmitOption& option) { return option.name == first; }),
      is_first ? "yes" : "no", given.origin};
  return {};
}

Checked<> save(Submission& /*submission*/, const Given& /*given*/) {
  return refuse(
      "--container-save is not supported; --container-name keeps changes until the job ends, and "
      "`apptainer build` or `podman build` makes an image that lasts",
      "", kBadOptionStatus);
}

const Given* stray_option(const Submission& submission) {
  if (submission.find("container-image") != nullptr || submission.find("container-name") != nullptr)
    return nullptr;
  const auto stray = std::ranges::find_if(submission.given, [](const Given& given) {
    return given.origin != Origin::Variable && given.option->handling == Handling::Recorded &&
           std::string_view{given.option->name}.starts_with(slurm::kContainerKeyPrefix);
  });
  return stray == submission.given.end() ? nullptr : &*stray;
}

}  // namespace gangway::cli::container_value
