#include "model/mail.h"

#include <algorithm>
#include <cctype>

#include "base/text.h"

namespace gangway {
namespace {

constexpr std::size_t kLongestAddress = 254;

}  // namespace

MailWishes mail_wishes(const Program& program) {
  if (program.dialect == Dialect::Pbs) {
    const std::string_view points = program.record.find("Mail_Points").value_or("a");
    return {.begin = contains(points, 'b'),
            .end = contains(points, 'e'),
            .abort = contains(points, 'a'),
            .each_task = contains(points, 'j')};
  }
  const auto typed = program.record.find("mail-type");
  if (!typed) return {};
  const std::vector<std::string> types = split_list(lower_case(*typed));
  const bool all = contains(types, "all");
  MailWishes wishes{.begin = all || contains(types, "begin"),
                    .end = all || contains(types, "end"),
                    .fail = all || contains(types, "fail"),
                    .requeue = all || contains(types, "requeue"),
                    .invalid_dependency = all || contains(types, "invalid_depend"),
                    .time_limit = contains(types, "time_limit"),
                    .each_task = contains(types, "array_tasks")};
  for (const std::uint32_t percentage : {50, 80, 90}) {
    if (contains(types, "time_limit_" + std::to_string(percentage))) wishes.percentages.push_back(percentage);
  }
  return wishes;
}

std::vector<std::string> mail_addresses(const Program& program) {
  std::vector<std::string> addresses = split_list(
      program.record.find(program.dialect == Dialect::Pbs ? "Mail_Users" : "mail-user").value_or(""));
  for (std::string& address : addresses) address = std::string{trim(address)};
  return addresses;
}

bool is_plain_address(std::string_view address) {
  const auto is_letter = [](unsigned char letter) {
    return letter < 128 && (std::isalnum(letter) != 0 || letter == '_');
  };
  const auto is_allowed = [&](char letter) {
    return is_letter(letter) || contains(std::string_view{".+-=@"}, letter);
  };
  return !address.empty() && address.size() <= kLongestAddress && is_letter(address.front()) &&
         std::ranges::all_of(address, is_allowed) && std::ranges::count(address, '@') <= 1;
}

}  // namespace gangway
