#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <algorithm>
#include <map>
#include <numeric>
#include <random>

#include "sim/packing_trial.h"
#include "sim/presets.h"
#include "sim/readers.h"
#include "sim/report.h"

namespace gangway::sim {
namespace {

using namespace std::chrono_literals;
using testing::HasSubstr;

std::string swf_line(int number, int submit, int run, int width, int limit, int user = 1) {
  std::string line;
  for (const int field :
       {number, submit, -1, run, width, -1, -1, width, limit, -1, 1, user, 1, -1, -1, -1, -1, -1})
    line += " " + std::to_string(field);
  return line + "\n";
}

Result<Workload> read(std::string text) {
  LogFile file{"log", std::move(text)};
  const LogFormat format = format_of(file);
  return format == LogFormat::Swf     ? read_swf(file)
         : format == LogFormat::Sacct ? read_sacct(file)
                                      : read_openb_pods(file, false);
}

std::vector<std::int64_t> starts_under(const Workload& workload, std::string_view preset) {
  const Replay result = replay(workload, *with_preset({}, preset)).value();
  std::vector<std::int64_t> starts;
  starts.reserve(result.runs.size());
  for (const Run& run : result.runs) starts.push_back((run.start - workload.origin) / 1s);
  return starts;
}

// The textbook algorithms on one pool of processors, written apart from the scheduler to check it.
class Textbook {
 public:
  Textbook(const Workload& workload, std::string_view policy)
      : backfills_{policy != "fcfs"},
        predicts_{policy == "easy++"},
        free_{workload.nodes[0].capacity.cpus.whole()} {
    for (const LoggedJob& job : workload.jobs)
      jobs_.push_back({(job.submitted - workload.origin) / 1s, job.run / 1s, job.limit / 1s,
                       workload.requests[job.request].groups[0].tasks.min, job.user});
  }

  std::vector<std::int64_t> starts() {
    for (std::size_t next = 0; next < jobs_.size() || !running_.empty(); pass()) {
      now_ = next < jobs_.size() ? jobs_[next].submit : INT64_MAX;
      for (const Task* job : running_) now_ = std::min(now_, job->start + job->run);
      std::ranges::sort(running_);
      std::erase_if(running_, [&](Task* job) {
        if (job->start + job->estimate <= now_) job->estimate = job->limit;
        if (job->start + job->run > now_) return false;
        free_ += job->width;
        history_[job->user].push_back(job->run);
        return true;
      });
      for (; next < jobs_.size() && jobs_[next].submit == now_; ++next) {
        Task& job = *queue_.emplace_back(&jobs_[next]);
        const std::vector<std::int64_t>& runs = history_[job.user];
        job.estimate = predicts_ && runs.size() >= 2 ? std::min(job.limit, (runs.back() + runs.end()[-2]) / 2)
                                                     : job.limit;
      }
    }
    std::vector<std::int64_t> starts(jobs_.size());
    std::ranges::transform(jobs_, starts.begin(), &Task::start);
    return starts;
  }

 private:
  struct Task {
    std::int64_t submit, run, limit, width, user, estimate = 0, start = 0;
  };

  void start(Task* job) {
    job->start = now_;
    free_ -= job->width;
    running_.push_back(job);
    std::erase(queue_, job);
  }

  void pass() {
    while (!queue_.empty() && queue_.front()->width <= free_) start(queue_.front());
    if (queue_.empty() || !backfills_) return;
    std::map<std::int64_t, std::int64_t> freed;
    for (const Task* job : running_) freed[job->start + job->estimate] += job->width;
    std::int64_t extra = free_ - queue_.front()->width;
    std::int64_t shadow = 0;
    for (auto end = freed.begin(); extra < 0; ++end)
      std::tie(shadow, extra) = std::pair{end->first, extra + end->second};
    std::vector<Task*> rest{queue_.begin() + 1, queue_.end()};
    if (predicts_) std::ranges::stable_sort(rest, {}, &Task::estimate);
    for (Task* job : rest) {
      const bool ends_in_time = now_ + job->estimate <= shadow;
      if (job->width > free_ || (!ends_in_time && job->width > extra)) continue;
      if (!ends_in_time) extra -= job->width;
      start(job);
    }
  }

  bool backfills_;
  bool predicts_;
  std::int64_t free_;
  std::int64_t now_ = 0;
  std::vector<Task> jobs_;
  std::vector<Task*> queue_;
  std::vector<Task*> running_;
  std::map<std::int64_t, std::vector<std::int64_t>> history_;
};

TEST(Replay, ThePresetsStartEveryJobWhenTheTextbookAlgorithmsDo) {
  for (unsigned seed = 1; seed <= 6; ++seed) {
    std::mt19937 random{seed};
    const auto below = [&](unsigned bound) { return static_cast<int>(random() % bound); };
    std::string log = "; MaxProcs: 32\n";
    for (int number = 1, submit = 0; number <= 600; ++number, submit += 10 * below(9))
      log += swf_line(number, submit, 10 + 10 * below(40), 1 + below(below(4) == 0 ? 32 : 5),
                      100 + 100 * below(6), below(5));
    const Workload workload = read(log).value();
    for (const char* policy : {"fcfs", "easy", "easy++"})
      ASSERT_EQ(starts_under(workload, policy), Textbook(workload, policy).starts())
          << policy << ", seed " << seed;
  }
}

TEST(Replay, AJobsRunTimeHasNoEffectBeforeItEnds) {
  const auto starts_with = [](int run) {
    return starts_under(read("; MaxProcs: 2\n" + swf_line(1, 0, 9000, 2, 9000) + swf_line(2, 1, 500, 2, 900) +
                             swf_line(3, 2, run, 2, 900))
                            .value(),
                        "default");
  };
  EXPECT_EQ(starts_with(1), starts_with(900));
}

TEST(Replay, FiguresFollowTheirDefinitions) {
  const Workload workload = read("; MaxProcs: 8\n" + swf_line(1, 0, 200, 8, 100) + swf_line(2, 0, 5, 1, 10) +
                                 swf_line(3, 0, 5, 9, 10) + swf_line(4, 0, 0, 1, 10))
                                .value();
  const std::vector<Trial> trials{
      {"<b>", *replay(workload, {}), figures_of(workload, *replay(workload, {}))}};
  const Figures& figures = trials[0].figures;
  EXPECT_EQ(figures.jobs, 2);
  EXPECT_EQ(figures.refused, 1);
  EXPECT_EQ(figures.mean_wait, 50);
  EXPECT_EQ(figures.wide_mean_wait, 0);
  EXPECT_EQ(figures.mean_bounded_slowdown, (1 + 10.5) / 2);
  EXPECT_EQ(figures.utilisation, 805.0 / 840);
  const std::string html = html_report("<script>", "", workload, trials);
  EXPECT_THAT(html, testing::AllOf(HasSubstr("<polyline"), HasSubstr("&#60;b&#62;"),
                                   testing::Not(HasSubstr("<script")), testing::Not(HasSubstr("nan"))));
}

TEST(Readers, ADamagedLineIsNamedByItsNumber) {
  const std::string good = "; a note\r\n\r\n" + swf_line(1, 0, 5, 1, 10);
  EXPECT_EQ(read(good + "2 5 x\n").error().text(),
            "log:4: field 3 is 'x', which is not a usable number; correct or remove the line");
  EXPECT_THAT(read(good + "2 5 6\n").error().text(), HasSubstr("log:4: it has 3 fields"));
  EXPECT_THAT(read("JobID|Submit|Start|End|NCPUS\n1|01/02/30|None|None|1\n").error().text(),
              HasSubstr("log:2: Submit is '01/02/30'"));
  EXPECT_THAT(read("JobID|Start|End|NCPUS\n").error().text(),
              HasSubstr("log:1: there is no column 'Submit'"));
  EXPECT_EQ(read("\xEF\xBB\xBF" + good).value().jobs.size(), 1);
}

TEST(Readers, AnSacctExportGivesJobsAndTheLeastMachine) {
  const Workload workload =
      read(
          "JobID|User|Submit|Start|End|Timelimit|NNodes|NCPUS|ReqTRES\n"
          "7_1|ada|2030-01-01T10:00:00|2030-01-01T10:05:00|2030-01-01T11:05:00|1-00:00:00|1|4|cpu=4,mem=8G,"
          "gres/gpu=2\n"
          "7_1.batch||2030-01-01T10:05:00|2030-01-01T10:05:00|2030-01-01T11:05:00||1|4|\n"
          "8|bob|2030-01-01T09:00:00|2030-01-01T11:00:00|2030-01-01T11:30:00|UNLIMITED|2|1K|\n"
          "9|bob|2030-01-01T09:00:00|Unknown|Unknown|10:00|1|1|\n")
          .value();
  ASSERT_EQ(workload.jobs.size(), 2);
  EXPECT_EQ(workload.jobs[1].name, "7_1");
  EXPECT_EQ(workload.jobs[1].run, 1h);
  EXPECT_EQ(workload.jobs[1].limit, 24h);
  EXPECT_EQ(workload.nodes.at(0).capacity,
            (Resources{Quantity::of(1028), 8_GiB, {{"gpu", "", Quantity::of(2)}}}));
  EXPECT_THAT(starts_under(workload, "default"), testing::ElementsAre(0, 3600));
}

TEST(Readers, AJobInTwoJoinedExportsCountsOnce) {
  const std::string month = "\xEF\xBB\xBFJobID|Submit|Start|End|NCPUS\n7|100|100|160|4\n";
  const Workload workload = read(month + month + "7|100|200|260|4\n").value();
  EXPECT_EQ(workload.jobs.size(), 2);
  EXPECT_EQ(workload.skipped.at("repeated an earlier line's run"), 1);
  EXPECT_EQ(workload.nodes.at(0).capacity.cpus, Quantity::of(4));
}

TEST(Readers, AnSacctExportMayHaveBeenThroughASpreadsheet) {
  for (const char* text : {
           "User|JobName|Submit|Start|End|ReqTRES\n|a|\"b|100|100|160|cpu=4,mem=8G\n",
           R"("User"|"Submit"|"Start"|"End"|"ReqTRES"
""|"100"|"100"|"160"|"cpu=4,mem=8G"
)",
           "User,JobName,Submit,Start,End,ReqTRES\r\n,\"a,\"\"b\",100,100,160,\"cpu=4,mem=8G\"\r\n,,,,,\r\n",
           "sep=;\r\nSubmit;Start;End;ReqTRES\r\n100;2030-01-31 08:00;2030-01-31 08:01;cpu=4,mem=8G\r\n",
           "Jobs,,,\nOf,May,,\n,,,\nSubmit,Start,End,ReqTRES\n100,100,160,\"cpu=4,mem=8G\"\n",
           "$ sacct -P -o Start,Submit,End,ReqTRES\nStart|Submit|End|ReqTRES\n100|100|160|cpu=4,mem=8G\n",
           "User;Submit;Start;End;ReqTRES\n;100;100;160;cpu=4,mem=8G\n",
           "\nUser\tSubmit\tStart\tEnd\tReqTRES\tQOS\n\t100\t100\t160\tcpu=4,mem=8G\t\n",
       }) {
    const Result<Workload> workload = read(text);
    ASSERT_TRUE(workload) << workload.error().text();
    ASSERT_EQ(workload->jobs.size(), 1) << text;
    EXPECT_EQ(workload->jobs[0].run, 1min) << text;
    EXPECT_EQ(workload->nodes.at(0).capacity, (Resources{Quantity::of(4), 8_GiB})) << text;
  }
  EXPECT_THAT(read("Submit,Start,End,NCPUS\n1,1,\"2,1\n").error().text(),
              HasSubstr("log:2: a quote is not closed"));
}

TEST(Readers, WhatStandsAboveTheHeadingsIsKeptToBeNamed) {
  for (const std::string above :
       {";Jobs of May;;", "May, June, July", "$ sacct -o End,Submit,Start,NCPUS", "1;1;2;1"}) {
    LogFile file{"log", ";;;\n" + above + "\nSubmit;Start;End;NCPUS\n1;1;2;1\n"};
    ASSERT_EQ(format_of(file), LogFormat::Sacct) << above;
    EXPECT_THAT(file.title(), testing::ElementsAre(testing::FieldsAre("log:2", above)));
    EXPECT_EQ(read_sacct(file).value().jobs.size(), 1) << above;
  }
}

TEST(Packing, FractionsThatAddUpFillEveryGpu) {
  Workload workload = read(
                          "name,cpu_milli,memory_mib,num_gpu,gpu_milli,creation_time,deletion_time\na,1000,1,"
                          "1,500,0,9\nb,1000,1,1,250,0,9\n")
                          .value();
  LogFile nodes{"nodes", "sn;cpu_milli;memory_mib;gpu;model\nx;64000;9000;8;T4\ny;64000;9000;2;T4\n"};
  workload.nodes = read_openb_nodes(nodes).value();
  EXPECT_EQ(try_packing(workload, {}, 200, 1)->at_end, 100);
}

}  // namespace
}  // namespace gangway::sim
