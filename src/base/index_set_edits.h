#pragma once

// Changes in place, which are quick for the usual case of one index.

#include "base/index_set.h"

namespace gangway {

inline void add_to(IndexSet& set, const IndexSet& more) {
  if (more.size() == 1) {
    set.insert(more.front());
  } else {
    set = set | more;
  }
}

inline void remove_from(IndexSet& set, const IndexSet& gone) {
  if (gone.size() == 1) {
    set.erase(gone.front());
  } else {
    set = set - gone;
  }
}

}  // namespace gangway
