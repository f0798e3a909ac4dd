#include "hook/lines.h"

#include <fmt/core.h>

#include <array>
#include <boost/json/parse.hpp>
#include <boost/json/serialize.hpp>
#include <boost/nowide/utf/convert.hpp>
#include <limits>

#include "base/text.h"
#include "base/utf8.h"
#include "model/retry.h"

namespace gangway::hook {
namespace {

namespace json = boost::json;

constexpr std::size_t kMostMessageBytes = 2000;
constexpr std::int64_t kMostSeconds = std::int64_t{1} << 38U;

// A byte that is not UTF-8 becomes U+FFFD.
json::value text(std::string_view bytes) {
  return json::string{boost::nowide::utf::convert_string<char>(bytes.data(), bytes.data() + bytes.size())};
}

json::value text_or_null(std::string_view bytes) { return bytes.empty() ? json::value{} : text(bytes); }

json::array texts(const std::vector<std::string>& all) {
  json::array list;
  for (const std::string& one : all) list.push_back(text(one));
  return list;
}

json::value seconds(Duration length) {
  if (length == kUnlimited) return nullptr;
  return std::chrono::ceil<std::chrono::seconds>(length).count();
}

void add_size(json::object& facts, const Request& request) {
  const LeastSize size = least_size(request, {});
  facts["node_count"] = size.nodes;
  facts["tasks"] = size.tasks;
  facts["cpus"] = size.resources.cpus.whole();
  facts["memory_bytes"] = size.resources.memory.count;
  facts["gpus"] = size.resources.devices_of(kGpu).whole();
  json::array& devices = facts["devices"].emplace_array();
  for (const auto& [kind, model, count] : size.resources.devices)
    devices.push_back(
        json::object{{"kind", text(kind)}, {"model", text_or_null(model)}, {"count", count.whole()}});
  json::object& pools = facts["pools"].emplace_object();
  for (const PoolCount& pool : request.pools) pools[text(pool.name).get_string()] = pool.count;

  std::vector<std::string> constraints;
  std::vector<std::string> required;
  bool is_exclusive = false;
  bool takes_all_memory = false;
  for (const Group& group : request.groups) {
    if (!group.constraint.empty() && !contains(constraints, group.constraint))
      constraints.push_back(group.constraint);
    required.insert(required.end(), group.required_nodes.begin(), group.required_nodes.end());
    is_exclusive = is_exclusive || group.sharing == Sharing::Exclusive;
    takes_all_memory = takes_all_memory || group.all_memory;
  }
  facts["all_memory"] = takes_all_memory;
  facts["constraints"] = texts(constraints);
  facts["required_nodes"] = texts(required);
  facts["exclusive"] = is_exclusive;
}

// The arguments, the command line and the dialect's record stay out: each may hold variables' values.
json::object facts_of(const Job& job) {
  const Request& request = *job.request;
  const Program& program = *job.program;
  json::object facts;
  facts["id"] = job.id == JobId{} ? json::value{} : text(job_label(job));
  facts["state"] = text(state_name(job.state));
  facts["user"] = text(job.user->name);
  facts["name"] = text(job.name);
  facts["interactive"] = job.kind != JobKind::Batch;
  facts["map"] = program.record.find(kMapKey).has_value();
  facts["dialect"] = program.dialect == Dialect::Pbs ? "pbs" : "slurm";
  facts["partitions"] = texts(request.partitions);
  facts["account"] = text_or_null(request.account);
  facts["priority_class"] = text_or_null(request.priority_class);
  facts["reservation"] = text_or_null(request.reservation);
  facts["time_limit_seconds"] = seconds(request.time_limit.value_or(kUnlimited));
  facts["unlimited_time"] = request.time_limit == kUnlimited;
  add_size(facts, request);
  facts["nice"] = request.nice;
  facts["held"] = job.holds.any();
  facts["may_requeue"] = job.rules->may_requeue ? json::value(*job.rules->may_requeue) : json::value{};
  facts["array_tasks"] = job.array->count;
  facts["array_throttle"] = job.array->throttle;
  facts["comment"] = text_or_null(program.comment);
  facts["command"] = text_or_null(program.command);
  facts["work_dir"] = text(program.work_dir);
  return facts;
}

json::object caller_facts(const Asker& asker) {
  const Caller& caller = asker.caller;
  return {{"name", text(caller.user.name)},   {"uid", caller.user.uid.value_or(0)},
          {"group", text(caller.user.group)}, {"groups", texts(caller.groups)},
          {"operator", asker.is_operator},    {"host", text_or_null(caller.host)}};
}

// It goes to the user's terminal, and may quote what another user wrote.
std::string harmless(std::string_view message) {
  message = trim(message);
  std::size_t size = std::min(message.size(), kMostMessageBytes);
  while (size < message.size() && continues_character(message[size])) --size;
  const std::string kept{message.substr(0, size)};
  std::u32string letters = boost::nowide::utf::convert_string<char32_t>(kept.data(), kept.data() + size);
  for (char32_t& letter : letters) {
    if ((letter < U' ' && letter != U'\n') || (letter >= 0x7f && letter < 0xa0)) letter = U' ';
  }
  return boost::nowide::utf::convert_string<char>(letters.data(), letters.data() + letters.size());
}

bool read(const json::value& value, std::optional<std::string>& field) {
  if (!value.is_string() || contains(value.get_string(), '\0')) return false;
  field = std::string{value.get_string()};
  return true;
}

bool read(const json::value& value, std::optional<bool>& field) {
  if (value.is_bool()) field = value.get_bool();
  return value.is_bool();
}

template <std::integral Number>
bool read(const json::value& value, std::optional<Number>& field) {
  json::error_code failure;
  field = value.to_number<Number>(failure);
  return !failure;
}

bool read(const json::value& value, std::optional<Duration>& field) {
  std::optional<std::int64_t> count;
  if (!read(value, count) || *count <= 0 || *count > kMostSeconds) return false;
  field = std::chrono::seconds{*count};
  return true;
}

bool read(const json::value& value, std::optional<std::vector<std::string>>& field) {
  if (!value.is_array() || value.get_array().empty()) return false;
  field.emplace();
  for (const json::value& item : value.get_array()) {
    std::optional<std::string> one;
    if (!read(item, one)) return false;
    field->push_back(std::move(*one));
  }
  return true;
}

struct Settable {
  std::string_view name;
  std::string_view form;
  bool (*read)(const json::value&, Amendment&);
};

template <auto kMember>
bool read_into(const json::value& value, Amendment& amendment) {
  return read(value, amendment.*kMember);
}

constexpr auto kSettable = std::to_array<Settable>({
    {"name", "a string", read_into<&Amendment::name>},
    {"comment", "a string", read_into<&Amendment::comment>},
    {"time_limit_seconds", "a whole number above 0", read_into<&Amendment::time_limit>},
    {"may_requeue", "true or false", read_into<&Amendment::may_requeue>},
    {"array_throttle", "a whole number from 0", read_into<&Amendment::array_throttle>},
    {"partitions", "a list of one or more strings", read_into<&Amendment::partitions>},
    {"account", "a string", read_into<&Amendment::account>},
    {"priority_class", "a string", read_into<&Amendment::priority_class>},
    {"reservation", "a string", read_into<&Amendment::reservation>},
    {"nice", "a whole number", read_into<&Amendment::nice>},
    {"constraint", "a string", read_into<&Amendment::constraint>},
    {"exclusive", "true or false", read_into<&Amendment::exclusive>},
    {"held", "true or false", read_into<&Amendment::held>},
});

tl::unexpected<Error> misshapen(std::string_view key, const json::value& value, std::string_view form) {
  return fail(Fault::Invalid,
              fmt::format("its answer has {:.80} for {}, which takes {}", json::serialize(value), key, form));
}

Result<> read_amendment(const json::value& members, Verdict& verdict) {
  if (!members.is_object()) return misshapen("set", members, "an object");
  for (const auto& member : members.get_object()) {
    const std::string_view key = member.key();
    const auto* row = std::ranges::find(kSettable, key, &Settable::name);
    if (row == kSettable.end()) {
      std::vector<std::string> names;
      names.reserve(kSettable.size());
      for (const Settable& one : kSettable) names.emplace_back(one.name);
      return fail(Fault::Invalid, fmt::format("its answer sets '{:.80}'", harmless(key)),
                  "it can set " + join(names, ", "));
    }
    if (!row->read(member.value(), verdict.amendment)) return misshapen(key, member.value(), row->form);
  }
  if (!members.get_object().empty()) verdict.amendment_text = json::serialize(members);
  return {};
}

}  // namespace

std::string question_line(std::uint64_t id, const Question& question) {
  json::object line;
  line["id"] = id;
  line["event"] = question.before ? "update" : "submit";
  line["dry_run"] = question.dry_run;
  line["caller"] = caller_facts(*question.asker);
  line["job"] = facts_of(question.job);
  line["before"] =
      question.before ? json::value(facts_of(job_as_asked(*question.before, {}))) : json::value{};
  return json::serialize(line) + '\n';
}

Result<Verdict> read_answer(std::uint64_t id, std::string_view line) {
  json::error_code failure;
  const json::value answer = json::parse(line, failure);
  if (!answer.is_object()) {
    return fail(Fault::Invalid,
                fmt::format("it has printed '{:.200}', which is not a JSON object", harmless(line)),
                "print each answer on one line, and all else to standard error");
  }
  if (const json::value* given = answer.get_object().if_contains("id");
      given == nullptr || *given != json::value(id)) {
    return fail(Fault::Invalid, fmt::format("its answer '{:.200}' lacks the id {}", harmless(line), id),
                "answer each question once, in order, with its id");
  }
  Verdict verdict;
  for (const auto& member : answer.get_object()) {
    const std::string_view key = member.key();
    const json::value& value = member.value();
    if (key != "id" && key != "set" && key != "refuse" && key != "notice")
      return fail(Fault::Invalid, fmt::format("its answer has '{:.80}'", harmless(key)),
                  "it can have id, refuse, set and notice");
    if (key == "id" || value.is_null()) continue;
    if (key == "set") {
      if (auto taken = read_amendment(value, verdict); !taken) return fail(taken.error());
    } else if (!value.is_string()) {
      return misshapen(key, value, "a message for the user");
    } else {
      (key == "refuse" ? verdict.refusal.emplace() : verdict.notice) = harmless(value.get_string());
    }
  }
  if (verdict.refusal == "") verdict.refusal = "the site's rules do not allow it";
  return verdict;
}

}  // namespace gangway::hook
