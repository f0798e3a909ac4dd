#include "cli/choose/results.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "base/text.h"

namespace gangway::cli {
namespace {

using choose::Catalog;
using choose::Fact;
using choose::Group;
using choose::Reason;
using choose::Verdict;

struct Heading {
  Group group;
  std::string_view key;
  std::string_view title;
  std::string_view meaning;
};

constexpr std::array kHeadings{
    Heading{Group::Fit, "fit", "Fit", "a source shows all that you need"},
    Heading{Group::Unsure, "unsure", "Unsure", "something that you need is unknown or only partly true"},
    Heading{Group::RuledOut, "ruled_out", "Ruled out",
            "a source says or implies that it lacks something that you need"}};

std::string finding(const Catalog& catalog, const Reason& reason) {
  if (reason.fact == nullptr) return "unknown";
  const std::string amount = fmt::format("{} {}", reason.fact->number, catalog.topics.at(reason.topic).unit);
  switch (reason.fact->kind) {
    case Fact::Kind::Yes: return "yes";
    case Fact::Kind::Partial: return "partly";
    case Fact::Kind::No: return "no";
    case Fact::Kind::NotApplicable: return "does not apply";
    case Fact::Kind::Demonstrated: return amount + " shown";
    case Fact::Kind::Limit: break;
  }
  return "at most " + amount;
}

Json value_of(const Fact& fact) {
  switch (fact.kind) {
    case Fact::Kind::Yes: return true;
    case Fact::Kind::Partial: return "partial";
    case Fact::Kind::No: return false;
    case Fact::Kind::NotApplicable: return "not_applicable";
    default: return fact.number;
  }
}

Json text_or_null(std::string_view text) { return text.empty() ? Json{} : Json{text}; }

Json reason_json(const Catalog& catalog, const Reason& reason) {
  const Fact fact = reason.fact == nullptr ? Fact{} : *reason.fact;
  const std::string_view kind = fact.kind == Fact::Kind::Demonstrated ? "demonstrated"
                                : fact.kind == Fact::Kind::Limit      ? "limit"
                                                                      : "";
  return Json::object({{"question", reason.question->id},
                       {"answer", reason.answer->id},
                       {"fact", reason.topic},
                       {"value", reason.fact == nullptr ? Json{"unknown"} : value_of(fact)},
                       {"kind", text_or_null(kind)},
                       {"message", catalog.topics.at(reason.topic).label + ": " + finding(catalog, reason)},
                       {"note", text_or_null(fact.note)},
                       {"source", text_or_null(fact.source)}});
}

Json verdict_json(const Catalog& catalog, const Verdict& verdict) {
  const choose::Product& product = *verdict.product;
  Json reasons = Json::array();
  for (const Reason& reason : verdict.reasons) reasons.push(reason_json(catalog, reason));
  Json remarks = Json::array();
  for (const auto& [note, source] : product.remarks)
    remarks.push(Json::object({{"note", note}, {"source", text_or_null(source)}}));
  return Json::object({{"id", product.id},
                       {"name", product.name},
                       {"licence", product.licence},
                       {"homepage", product.homepage},
                       {"reasons", reasons},
                       {"remarks", remarks}});
}

// A long word, such as an address, stays whole.
std::string paragraph(std::string_view text, std::size_t first_indent, std::size_t indent) {
  constexpr std::size_t kWidth = 80;
  std::string lines;
  std::string line(first_indent, ' ');
  for (const std::string& word : split_list(text, ' ')) {
    if (!trim(line).empty() && line.size() + 1 + word.size() > kWidth) {
      lines += line + '\n';
      line.assign(indent, ' ');
    }
    line += trim(line).empty() ? word : ' ' + word;
  }
  return lines + line + '\n';
}

std::string sourced(std::string_view text, std::string_view source) {
  return paragraph(text, 4, 6) + (source.empty() ? "" : paragraph(source, 6, 6));
}

std::string verdict_text(const Catalog& catalog, const Verdict& verdict) {
  const choose::Product& product = *verdict.product;
  std::string text = fmt::format("  {} ({})\n", product.name, product.licence);
  for (const Reason& reason : verdict.reasons) {
    const Fact fact = reason.fact == nullptr ? Fact{} : *reason.fact;
    text += sourced(fmt::format("{}: {} ({}={}). {}", catalog.topics.at(reason.topic).label,
                                finding(catalog, reason), reason.question->id, reason.answer->id, fact.note),
                    fact.source);
  }
  if (verdict.group == Group::RuledOut || verdict.reasons.empty()) return text;
  for (const auto& [note, source] : product.remarks) text += sourced("Remark: " + note, source);
  return text;
}

std::vector<std::string> ids_given_to(const choose::Question& question, const choose::Answers& answers) {
  std::vector<std::string> ids;
  for (const choose::Answer* answer : given_to(question, answers)) ids.push_back(answer->id);
  return ids;
}

}  // namespace

std::string as_argument(const choose::Question& question, const choose::Answers& answers) {
  return question.id + '=' + join(ids_given_to(question, answers), ",");
}

std::string results_tally(const Catalog& catalog, const choose::Answers& answers) {
  const std::vector<Verdict> verdicts = judge(catalog, answers);
  std::vector<std::string> counts;
  counts.reserve(kHeadings.size());
  for (const Heading& heading : kHeadings) {
    counts.push_back(fmt::format("{} {}", std::ranges::count(verdicts, heading.group, &Verdict::group),
                                 lower_case(heading.title)));
  }
  return join(counts, ", ");
}

std::string results_text(const Catalog& catalog, const choose::Answers& answers) {
  const std::vector<Verdict> verdicts = judge(catalog, answers);
  std::string details;
  std::string summary;
  for (const Heading& heading : kHeadings) {
    std::vector<std::string> names;
    std::string entries;
    for (const Verdict& verdict : verdicts) {
      if (verdict.group != heading.group) continue;
      names.push_back(verdict.product->name);
      entries += verdict_text(catalog, verdict);
    }
    if (!names.empty()) details += fmt::format("{}: {}\n{}\n", heading.title, heading.meaning, entries);
    const std::string list = names.empty() ? "none" : join(names, ", ");
    summary += paragraph(fmt::format("{} ({}): {}", heading.title, names.size(), list), 0, 2);
  }
  std::string command = "gangway choose";
  for (const choose::Question& question : catalog.questions) {
    if (answers.contains(question.id)) command += ' ' + as_argument(question, answers);
  }
  const std::string notice =
      fmt::format("{} Collected on {}. A source that is a path is a file of Gangway's repository.",
                  catalog.notice, catalog.collected);
  // The summary is last, where a terminal still shows it.
  return details + paragraph(notice, 0, 0) + '\n' +
         (answers.empty() ? "No question was answered; gangway choose --help lists them." : command) + '\n' +
         summary;
}

Json results_json(const Catalog& catalog, const choose::Answers& answers) {
  Json given = Json::object();
  for (const choose::Question& question : catalog.questions) {
    if (answers.contains(question.id)) given.set(question.id, ids_given_to(question, answers));
  }
  Json results = Json::object({{"answers", given}});
  const std::vector<Verdict> verdicts = judge(catalog, answers);
  for (const Heading& heading : kHeadings) {
    Json members = Json::array();
    for (const Verdict& verdict : verdicts) {
      if (verdict.group == heading.group) members.push(verdict_json(catalog, verdict));
    }
    results.set(heading.key, members);
  }
  return results.set("collected", catalog.collected).set("notice", catalog.notice);
}

}  // namespace gangway::cli
