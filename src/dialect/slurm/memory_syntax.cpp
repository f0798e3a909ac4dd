#include "dialect/slurm/memory_syntax.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/text.h"

namespace gangway::slurm {

Result<Bytes> parse_memory(std::string_view text) {
  // More than any machine has, and small enough that sums and products of it do not overflow.
  constexpr std::uint64_t kMostKib = std::uint64_t{1} << 42U;
  const std::size_t digits = std::min(text.find_first_not_of("0123456789"), text.size());
  const auto count = parse_number<std::uint64_t>(text.substr(0, digits));
  const std::string unit = digits == text.size() ? "M" : upper_case(text.substr(digits));
  const std::size_t power = std::string_view{"KMGT"}.find(unit.front());
  if (!count || power == std::string_view::npos || (unit.size() > 1 && unit.substr(1) != "B")) {
    return fail(Fault::Invalid, fmt::format("'{:.200}' is not an amount of memory", text),
                "write a whole number with K, M, G or T, such as 1500M or 4G");
  }
  if (*count > kMostKib >> (10 * power)) {
    return fail(Fault::TooLarge, fmt::format("'{:.200}' is more memory than the limit of 4096T", text));
  }
  return Bytes::from_mib(Bytes{*count << (10 * (power + 1))}.mib());
}

}  // namespace gangway::slurm
