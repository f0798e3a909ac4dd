#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "base/result.h"

namespace gangway::choose {

// Something that may be known of any scheduler.
struct Topic {
  std::string label;
  // Only where its facts are numbers.
  std::string unit;
};

struct Answer {
  std::string id;
  std::string label;
  std::vector<std::string> other_spellings;
  // Topics.
  std::vector<std::string> needs;
  // The least that their numbers may be.
  std::int64_t least = 0;
};

struct Question {
  std::string id;
  std::string asks;
  bool takes_several = false;
  std::vector<Answer> answers;
};

struct Fact {
  enum class Kind : std::uint8_t { Yes, Partial, No, NotApplicable, Demonstrated, Limit };

  Kind kind = Kind::Yes;
  // Of the last two kinds.
  std::int64_t number = 0;
  std::string source;
  std::string note;
};

struct Remark {
  std::string note;
  std::string source;
};

struct Product {
  std::string id;
  std::string name;
  std::string licence;
  std::string homepage;
  // By topic. One that is absent is unknown.
  std::map<std::string, Fact> facts;
  std::vector<Remark> remarks;
};

struct Catalog {
  std::string collected;
  std::string notice;
  std::map<std::string, Topic> topics;
  std::vector<Question> questions;
  // In alphabetical order, which favours none.
  std::vector<Product> products;
};

// Refuses only what it could not act on. scripts/build-chooser checks the rest, and needs no compiler.
Result<Catalog> read_catalog(std::string_view yaml);

}  // namespace gangway::choose
