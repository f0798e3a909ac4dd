#pragma once

// Limits, tiers and access lists, as Slurm's commands write and read them.

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/result.h"
#include "model/job.h"
#include "model/policy.h"

namespace gangway::slurm {

// "AssocGrpCpuLimit", "QOSMaxJobsPerUserLimit". `pools` tells licences from devices, here and below.
std::string limit_reason_text(const LimitReached& reached, const std::vector<PoolCount>& pools);

// "cpu", "mem", "node", "gres/gpu:a100" or "license/matlab".
std::string tres_name(const std::string& resource, const std::vector<PoolCount>& pools);
// "cpu=8,gres/gpu=2,mem=4G". A share of the cluster, which Slurm lacks, is "node=25%".
std::string tres_limits_text(const Amounts& amounts, const std::vector<PoolCount>& pools);
// The same form. Only the resources that it names change, and -1 lifts a limit.
Result<> change_tres_limits(Amounts& amounts, std::string_view text);
// "cpu=1,mem=0.25G".
std::string billing_weights_text(const std::vector<Rate>& rates, const std::vector<PoolCount>& pools);

// Slurm's usual tier is 1, and Gangway's is 0.
std::int64_t priority_tier(const Partition& partition);
// "OFF", "REQUEUE", "GANG,SUSPEND" or "CANCEL".
std::string_view preempt_mode_text(const Policy& policy, std::optional<WhenPreempted> own);
// Why it ended as it did, or who is displacing it.
std::string system_comment(const Job& job);

// The two halves of an access list; groups lose their "@".
std::vector<std::string> users_in(const AccessList& list);
std::vector<std::string> groups_in(const AccessList& list);

}  // namespace gangway::slurm
