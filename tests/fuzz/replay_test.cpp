// The seeds, and each input that once was a finding, pass without libFuzzer too.

#include <gtest/gtest.h>

#include <filesystem>

#include "fuzz/targets/targets.h"
#include "os/files.h"

namespace gangway::fuzz {
namespace {

TEST(Corpus, EachTargetPassesOnItsInputs) {
  for (const Target& target : targets()) {
    std::size_t count = 0;
    for (const auto& file :
         std::filesystem::directory_iterator{std::filesystem::path{GANGWAY_CORPUS} / target.name}) {
      EXPECT_NO_THROW(target.run(os::read_file(file.path()).value())) << file.path();
      ++count;
    }
    EXPECT_GT(count, 0) << target.name;
  }
}

TEST(Corpus, EachFolderIsATargets) {
  const std::filesystem::directory_iterator folders{GANGWAY_CORPUS};
  EXPECT_EQ(std::distance(begin(folders), end(folders)), std::ssize(targets()));
}

}  // namespace
}  // namespace gangway::fuzz
