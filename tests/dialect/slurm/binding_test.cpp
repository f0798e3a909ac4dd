#include <gtest/gtest.h>

#include "base/text.h"
#include "dialect/slurm/gpu_binding.h"

namespace gangway::slurm {
namespace {

// Two sockets of two memory domains, each of two cores with two threads. Thread 8 is on thread 0's core.
Threads whole_node() {
  Threads threads;
  for (std::uint32_t core = 0; core < 8; ++core) {
    for (const std::uint32_t id : {core, core + 8})
      threads.push_back({.id = id, .domain = core / 2, .core = core, .socket = core / 4});
  }
  return threads;
}

std::string bound(std::string_view option, std::uint32_t tasks, std::uint32_t threads_per_task = 1,
                  Threads threads = whole_node()) {
  const auto each =
      bind_cpus(parse_cpu_binding(option).value(), {std::move(threads), tasks, threads_per_task});
  if (!each) return "refused";
  std::vector<std::string> lists;
  for (const Threads& task : *each) lists.push_back(ids_of(task).to_string());
  return join(lists, " ");
}

TEST(CpuBinding, TasksGetPartsOfTheirOwnWhileThereAreEnough) {
  EXPECT_EQ(bound("threads", 3), "0 8 1");
  EXPECT_EQ(bound("rank", 2, 4), "0 8");
  EXPECT_EQ(bound("cores", 2), "0,8 1,9");
  EXPECT_EQ(bound("cores", 2, 3), "0-1,8-9 2-3,10-11");
  EXPECT_EQ(bound("ldoms", 2), "0-1,8-9 2-3,10-11");
  EXPECT_EQ(bound("sockets", 2), "0-3,8-11 4-7,12-15");
  EXPECT_EQ(bound("sockets", 4), "0-3,8-11 0-3,8-11 4-7,12-15 4-7,12-15");
  EXPECT_EQ(bound("cores", 2, 2, thinned(whole_node(), 1)), "0-1 2-3");
}

TEST(CpuBinding, WithNoOptionTasksAreBoundOnlyIfTheyFillTheStep) {
  EXPECT_EQ(bound("", 2, 8), "0-3,8-11 4-7,12-15");
  EXPECT_EQ(bound("", 4, 2), "0-1,8-9 2-3,10-11 4-5,12-13 6-7,14-15");
  EXPECT_EQ(bound("", 2, 3), "0-15 0-15");
  EXPECT_EQ(bound("none", 2, 8), "0-15 0-15");
}

TEST(CpuBinding, ListsRepeatAndStayWithinTheStep) {
  EXPECT_EQ(bound("map_cpu:3*2,0xA", 4), "3 3 10 3");
  EXPECT_EQ(bound("MASK_CPU:0x3,f0,verbose", 2), "0-1 4-7");
  EXPECT_EQ(bound("map_ldom:3", 1), "6-7,14-15");
  EXPECT_EQ(bound("mask_cpu:0xFFFF", 1, 1, thinned(whole_node(), 1)), "0-7");
  EXPECT_EQ(bound("map_cpu:0,16", 2), "refused");
}

TEST(CpuBinding, EveryTaskGetsSomeOfTheStepsThreadsAndNoOthers) {
  for (const char* option : {"", "threads", "cores", "ldoms", "sockets", "rank", "rank_ldom"}) {
    for (std::size_t size = 1; size <= 16; size += 3) {
      Threads threads = whole_node();
      threads.resize(size);
      for (std::uint32_t tasks = 1; tasks < 20; tasks += 3) {
        const auto each =
            bind_cpus(parse_cpu_binding(option).value(), {threads, tasks, 1 + tasks % 5}).value();
        ASSERT_EQ(each.size(), tasks);
        for (const Threads& task : each)
          EXPECT_TRUE(!task.empty() && (ids_of(task) - ids_of(threads)).empty()) << option << size << tasks;
      }
    }
  }
}

TEST(BindingSyntax, NamesTheWordAtFault) {
  EXPECT_EQ(parse_cpu_binding("verbose,corez").error().place, "corez");
  EXPECT_EQ(parse_cpu_binding("cores,3").error().place, "3");
  EXPECT_EQ(parse_cpu_binding("map_cpu").error().place, "map_cpu");
  EXPECT_EQ(parse_cpu_binding("map_cpu:0*4000000000").error().place, "map_cpu:0*4000000000");
  EXPECT_EQ(parse_gpu_binding("per_task:0").error().place, "per_task:0");
  EXPECT_EQ(parse_memory_binding("mask_mem:0xG").error().place, "mask_mem:0xG");
}

TEST(MemoryBinding, FollowsTheTaskOrTheList) {
  const auto domains = [](std::string_view option) {
    const auto found =
        bind_memory(parse_memory_binding(option).value(), 1, {whole_node().back()}, {0, 1, 2, 3});
    return found ? found->to_string() : "refused";
  };
  EXPECT_EQ(domains("local"), "3");
  EXPECT_EQ(domains("rank"), "1");
  EXPECT_EQ(domains("mask_mem:1,6"), "1-2");
  EXPECT_EQ(domains("none"), "");
  EXPECT_EQ(domains("map_mem:4"), "refused");
}

TEST(GpuBinding, TasksOnOneSocketStillGetAGpuEach) {
  const std::vector<Threads> tasks(2, {whole_node().front()});
  const auto chosen =
      bind_gpus({}, {.tasks_per_gpu = 1}, {{.id = 4, .domain = 3}, {.id = 6, .domain = 0}}, tasks);
  EXPECT_EQ(chosen.value(), (std::vector<IndexSet>{{6}, {4}}));
  EXPECT_FALSE(bind_gpus(parse_gpu_binding("map_gpu:1").value(), {}, {{.id = 1}}, tasks));
}

}  // namespace
}  // namespace gangway::slurm
