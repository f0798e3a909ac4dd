#include "keeper/cgroup.h"

#include <gtest/gtest.h>

namespace gangway::keeper {
namespace {

TEST(OwnCgroup, IsFoundInEachHierarchyOfVersion1) {
  const char* own = "4:memory:/a:b/c\n3:cpu,cpuset:/\n0::/unit\n";
  const char* mounts =
      "37 36 0:33 / /sys/fs/cgroup/cpu,cpuset rw shared:9 - cgroup cgroup rw,cpu,cpuset\n"
      "40 36 0:36 / /sys/fs/cgroup/memory rw - cgroup cgroup rw,memory\n"
      "46 36 0:42 / /sys/fs/cgroup/unified rw - cgroup2 cgroup2 rw\n";
  EXPECT_EQ(find_own_cgroup(own, mounts, "memory"), "/sys/fs/cgroup/memory/a:b/c");
  EXPECT_EQ(find_own_cgroup(own, mounts, "cpuset"), "/sys/fs/cgroup/cpu,cpuset");
  EXPECT_EQ(find_own_cgroup(own, mounts, "devices"), "");
  EXPECT_EQ(find_own_cgroup(own, mounts, ""), "/sys/fs/cgroup/unified/unit");
}

TEST(OwnCgroup, IsFoundWhereOnlyPartOfTheTreeIsMounted) {
  const char* mounts = "40 36 0:36 /box /sys/fs/cgroup rw - cgroup2 cgroup2 rw\n";
  EXPECT_EQ(find_own_cgroup("0::/box\n", mounts, ""), "/sys/fs/cgroup");
  EXPECT_EQ(find_own_cgroup("0::/box/node\n", mounts, ""), "/sys/fs/cgroup/node");
  EXPECT_EQ(find_own_cgroup("0::/boxes\n", mounts, ""), "");
  EXPECT_EQ(find_own_cgroup("0::/box\n", mounts, "memory"), "");
}

}  // namespace
}  // namespace gangway::keeper
