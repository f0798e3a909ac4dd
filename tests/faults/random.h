#pragma once

#include <chrono>
#include <cstdint>
#include <initializer_list>

namespace gangway::faults {

using Time = std::chrono::microseconds;

// SplitMix64: the standard library's distributions differ between its makers, and a seed must not.
class Random {
 public:
  explicit Random(std::uint64_t seed) : state_{seed} {}

  std::uint64_t next() {
    std::uint64_t mixed = state_ += 0x9e37'79b9'7f4a'7c15;
    mixed = (mixed ^ (mixed >> 30U)) * 0xbf58'476d'1ce4'e5b9;
    mixed = (mixed ^ (mixed >> 27U)) * 0x94d0'49bb'1331'11eb;
    return mixed ^ (mixed >> 31U);
  }
  std::uint32_t below(std::size_t bound) { return static_cast<std::uint32_t>(next() % bound); }
  // Never, for zero.
  bool one_in(std::uint32_t count) { return count != 0 && below(count) == 0; }
  Time between(Time least, Time most) { return least + Time{next() % ((most - least).count() + 1)}; }
  // Each order of magnitude is about as likely, so that both races and timeouts come up.
  Time up_to(Time most) { return between({}, Time{most.count() >> (below(3) == 0 ? below(16) : below(3))}); }
  template <class Value>
  Value pick(std::initializer_list<Value> values) {
    return values.begin()[below(values.size())];
  }

 private:
  std::uint64_t state_;
};

}  // namespace gangway::faults
