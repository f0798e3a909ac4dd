#pragma once

#include <bit>
#include <cstdint>
#include <vector>

#include "base/ids.h"

namespace gangway::sched {

// A bitmap over the node table.
class NodeSet {
 public:
  NodeSet() = default;
  explicit NodeSet(std::size_t nodes) : words_((nodes + kWordBits - 1) / kWordBits) {}

  void set(NodeId node, bool member) {
    std::uint64_t& word = words_[number(node) / kWordBits];
    word = member ? word | bit(node) : word & ~bit(node);
  }
  [[nodiscard]] bool contains(NodeId node) const {
    return (words_[number(node) / kWordBits] & bit(node)) != 0;
  }

  // The nodes that are also in `other`, in order, until `visit` returns false.
  template <class Visit>
  void for_each_shared_with(const NodeSet& other, const Visit& visit) const {
    for (std::size_t i = 0; i < words_.size(); ++i) {
      for (std::uint64_t word = words_[i] & other.words_[i]; word != 0; word &= word - 1) {
        const auto node =
            static_cast<std::uint32_t>(i * kWordBits) + static_cast<std::uint32_t>(std::countr_zero(word));
        if (!visit(NodeId{node})) return;
      }
    }
  }

 private:
  static constexpr std::size_t kWordBits = 64;
  static std::uint64_t bit(NodeId node) { return std::uint64_t{1} << (number(node) % kWordBits); }

  std::vector<std::uint64_t> words_;
};

}  // namespace gangway::sched
