#include "cli/native/commands.h"

#include <initializer_list>

#include "cli/native/reports.h"
#include "cli/native/shell.h"

namespace gangway::cli {

std::span<const Command> native_commands() {
  static const std::initializer_list<Command> kCommands{
      {"submit", submit_main, "submit a job"},
      {"lint", gangwayd_command_main, "find what silently goes wrong in a job script"},
      {"jobs", jobs_main, "list jobs"},
      {"why", why_main, "say why a job waits, and what would start it"},
      {"nodes", nodes_main, "list nodes"},
      {"top", top_main, "watch the cluster, its jobs and its nodes"},
      {"node", node_main, "drain, resume, roll, invite and revoke nodes"},
      {"clusters", clusters_main, "list the clusters that share the queue"},
      {"cancel", cancel_main, "cancel jobs"},
      {"wait", wait_main, "wait until jobs have ended"},
      {"logs", logs_main, "print or follow a job's output"},
      {"events", events_main, "follow the changes to jobs and nodes"},
      {"web", web_main, "print a link that signs you in to the dashboard"},
      {"token", token_main, "make, list and revoke tokens for the HTTP API"},
      {"shell", shell_main, "open a shell in a new allocation, or in a running job"},
      {"account", account_main, "list and change accounts"},
      {"usage", usage_main, "add up the hours that jobs have held and were billed, and show budgets"},
      {"efficiency", efficiency_main, "compare requests with use, and suggest better ones"},
      {"failures", failures_main, "tell which jobs failed, why and on which nodes"},
      {"audit", audit_main, "tell who changed what, and when"},

      {"up", up_main, "start a cluster on this machine"},
      {"down", down_main, "stop that cluster and keep its state"},
      {"init", gangwayd_command_main, "make this host the controller of a cluster of several"},
      {"join", gangwayd_command_main, "make this host a node of such a cluster"},
      {"doctor", gangwayd_command_main, "check this host, and say how to fix it"},
      {"store", gangwayd_command_main, "back up, restore, migrate and prune the jobs' store"},
      {"kube", gangwayd_command_main, "schedule the pods and jobs of a Kubernetes cluster"},
      {"simulate", gangwayd_command_main, "replay a workload under a policy"},
      {"import", gangwayd_command_main, "turn a Slurm or PBS site's set-up into Gangway's"},
      {"try-hook", gangwayd_command_main, "show what a submit hook would make of jobs"},
      {"config", gangwayd_command_main, "check a configuration file"},
      {"choose", gangwayd_command_main, "find the schedulers that meet your needs, Gangway or not"},
  };
  return kCommands;
}

}  // namespace gangway::cli
