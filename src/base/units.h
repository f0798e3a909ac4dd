#pragma once

#include <compare>
#include <cstdint>

namespace gangway {

struct Bytes {
  std::uint64_t count = 0;

  static constexpr Bytes from_mib(std::uint64_t mib) { return {mib << 20U}; }
  // Rounded up.
  [[nodiscard]] constexpr std::uint64_t mib() const { return (count >> 20U) + (count % (1U << 20U) != 0); }
  auto operator<=>(const Bytes&) const = default;
};

constexpr Bytes operator""_MiB(unsigned long long n) { return {n << 20U}; }
constexpr Bytes operator""_GiB(unsigned long long n) { return {n << 30U}; }

// A number of CPUs or devices, which Kubernetes lets people ask for in thousandths.
struct Quantity {
  std::int64_t thousandths = 0;

  static constexpr Quantity of(std::int64_t whole) { return {whole * 1000}; }
  // Rounded up.
  [[nodiscard]] constexpr std::int64_t whole() const { return (thousandths + 999) / 1000; }
  auto operator<=>(const Quantity&) const = default;
};

}  // namespace gangway
