#include <fmt/core.h>

#include "base/text.h"
#include "cli/common/command.h"
#include "cli/common/terminal.h"
#include "cli/compatibility/manual.h"

namespace gangway::cli {
namespace {

constexpr std::string_view kUsage = R"(Usage: gangway completion bash|zsh

Prints a script with which that shell completes commands, options, partitions, accounts, nodes and
your jobs. To use it in this shell:

  source <(gangway completion bash)
)";

// Both shells run these. $1 is a command, $2 an option or nothing, and each prints words.
constexpr std::string_view kLiveWords = R"(
_gangway_ask() { GANGWAY_CONNECT_TIMEOUT=0 gangway "$@" 2>/dev/null; }

_gangway_values() {
  case $1:$2 in
    *:--partition|s*:-p|submit:-p|usage:-p|jobs:-p|qsub:-q) _gangway_ask sinfo -h -o %R ;;
    *:--account|*:--accounts|s*:-A|usage:-A) _gangway_ask sshare -nP -o Account ;;
    *:--node|*:--nodelist|*:--exclude|sbatch:-w|srun:-w|salloc:-w|node:) _gangway_ask sinfo -hN -o %N ;;
    *:--job|*:--jobs|*:--jobid|why:|logs:|wait:|cancel:|scancel:|jobs:|sstat:|qdel:|qhold:|qrls:|qstat:)
      _gangway_ask squeue -h --me -o %F ;;
    efficiency:|seff:|retry:) _gangway_ask squeue -h --me -t all -o %F ;;
    *:--period) echo hour day week month quarter year ;;
    usage:--by) echo user group account partition class job size cluster none ;;
    *:--in) echo today yesterday this-week last-week this-month last-month this-year last-year all ;;
  esac
}
)";

constexpr std::string_view kBashEnd = R"script(
_gangway() {
  local command=${1##*/} first=1 word=${COMP_WORDS[COMP_CWORD]} before=${COMP_WORDS[COMP_CWORD - 1]}
  local options= valued= actions= words=
  if [[ $command == gangway ]]; then
    command=
    if ((COMP_CWORD > 1)) && [[ ${COMP_WORDS[1]} != help ]]; then command=${COMP_WORDS[1]} first=2; fi
  fi
  _gangway_words "$command"
  # Bash parts words at an equals sign.
  if [[ $word == = ]]; then word=; elif [[ $before == = ]]; then before=${COMP_WORDS[COMP_CWORD - 2]}; fi
  if [[ " $valued " == *" $before "* ]]; then
    words=$(_gangway_values "$command" "$before")
  elif [[ $word == -* ]]; then
    words=$options
  elif [[ -n $actions ]] && { ((COMP_CWORD == first)) || [[ -z $command ]]; }; then
    words=$actions
  else
    words=$(_gangway_values "$command" "")
  fi
  # Not compgen -W, which would expand what the cluster has answered.
  local candidates candidate
  read -r -d '' -a candidates <<<"$words"
  COMPREPLY=()
  for candidate in "${candidates[@]}"; do
    if [[ $candidate == "$word"* ]]; then COMPREPLY+=("$candidate"); fi
  done
}
complete -o default -F _gangway )script";

constexpr std::string_view kZshEnd = R"script(
_gangway() {
  local command=${words[1]:t} first=2 before=${words[CURRENT - 1]} options= valued= actions= found=
  if [[ $command == gangway ]]; then
    command=
    if ((CURRENT > 2)) && [[ ${words[2]} != help ]]; then command=${words[2]} first=3; fi
  fi
  _gangway_words "$command"
  if [[ $PREFIX == --*=* ]]; then
    before=${PREFIX%%=*}
    compset -P 1 '*='
  fi
  if [[ " $valued " == *" $before "* ]]; then
    found=$(_gangway_values "$command" "$before")
  elif [[ $PREFIX == -* ]]; then
    found=$options
  elif [[ -n $actions ]] && { ((CURRENT == first)) || [[ -z $command ]]; }; then
    found=$actions
  else
    found=$(_gangway_values "$command" "")
  fi
  compadd -- ${=found} || _files
}
if [[ ${zsh_eval_context[-1]} == loadautofunc ]]; then _gangway "$@"; fi
compdef _gangway )script";

std::string words_function(const std::vector<HelpedCommand>& commands) {
  std::string text = "_gangway_words() {\n  case $1 in\n";
  for (const HelpedCommand& command : commands) {
    std::vector<std::string> options;
    std::vector<std::string> valued;
    for (const HelpedOption& option : command.options) {
      const std::string& spelling = option.name.empty() ? option.letter : option.name;
      if (!contains(options, spelling)) options.push_back(spelling);
      if (option.value.empty()) continue;
      for (const std::string& either : {option.letter, option.name}) {
        if (!either.empty()) valued.push_back(either);
      }
    }
    text += fmt::format("    '{}')\n      options='{}'\n      valued='{}'\n      actions='{}' ;;\n",
                        command.name, join(options, " "), join(valued, " "), join(command.actions, " "));
  }
  return text + "  esac\n}\n";
}

std::string programs_of(const std::vector<HelpedCommand>& commands) {
  std::string names = "gangway";
  for (const HelpedCommand& command : commands) {
    if (command.is_program && !command.name.empty()) names += ' ' + command.name;
  }
  return names + '\n';
}

}  // namespace

std::string bash_completion(const std::vector<HelpedCommand>& commands) {
  return fmt::format("# Made by `gangway completion bash`.\n{}{}{}{}", words_function(commands), kLiveWords,
                     kBashEnd, programs_of(commands));
}

std::string zsh_completion(const std::vector<HelpedCommand>& commands) {
  return fmt::format("#compdef gangway\n# Made by `gangway completion zsh`.\n{}{}{}{}",
                     words_function(commands), kLiveWords, kZshEnd, programs_of(commands));
}

int completion_main(int argc, char** argv) {
  const std::string_view shell = argc == 2 ? argv[1] : "";
  if (shell == "--help" || shell == "-h") {
    print(kUsage);
    return 0;
  }
  if (shell != "bash" && shell != "zsh") {
    print_error("gangway completion: name one shell: bash or zsh");
    return 2;
  }
  return exit_status("gangway completion",
                     helped_commands().map([&](const std::vector<HelpedCommand>& commands) {
                       print(shell == "bash" ? bash_completion(commands) : zsh_completion(commands));
                     }));
}

}  // namespace gangway::cli
