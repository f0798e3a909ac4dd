#pragma once

// Jobs as JSON. Their members are the options of `gangway submit`, and are read by the same table.

#include <map>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "api/dialect_job.h"
#include "api/route.h"
#include "cli/native/submit_options.h"
#include "os/host_name.h"

namespace gangway::api {

// Makes the jobs of one request, which share their texts.
class JobMaker {
 public:
  JobMaker(const Call& call, Actor actor, const Value& defaults);
  Result<> add(const Value& job, wire::SubmitAll& all);
  // To an answer, if there are any.
  void add_warnings(Json& answer) const;

 private:
  // A job before its members are applied.
  struct Draft {
    cli::submit::Settings settings;
    // "sbatch" or "qsub" if that has read the script, and then `prepared_` has the job's texts.
    std::string_view command;
  };

  [[nodiscard]] const Value* member(const Value& job, std::string_view key) const;
  Result<Draft> draft_of(const Value& job, const Value* script);
  Result<Draft> draft_by(std::string_view command, const Value& job, const Value& script);
  Result<> apply_members(const Value& job, Draft& draft);
  void fill_in_origin(JobSpec& spec) const;
  // Defaults multiply, so each job is weighed before the next is made.
  Result<> keep(JobSpec&& spec, const std::string& script, const std::string& environment,
                wire::SubmitAll& all);
  Result<cli::submit::Settings> from_directives(const Value& script);
  std::uint32_t place_of(const std::string& text, wire::SubmitAll& all);

  const Call& call_;
  Actor actor_;
  const Value& defaults_;
  std::string home_;
  std::string host_ = os::host_name();
  std::string command_script_{cli::submit::kCommandScript};
  Variables login_;
  std::map<const Value*, cli::submit::Settings> directives_;
  std::unordered_map<std::string, std::uint32_t> places_;
  // The latest, which the next job of a batch often shares.
  DialectRequest prepared_for_;
  DialectJob prepared_;
  std::vector<std::string> warnings_;
  std::string encoded_;
  std::size_t bytes_ = 0;
};

}  // namespace gangway::api
