#include "api/openapi.h"

#include <algorithm>
#include <map>

#include "api/route.h"
#include "api/schemas.h"
#include "base/text.h"
#include "base/version.h"

namespace gangway::api {
namespace {

using Names = std::vector<std::string_view>;

Json any_of(const std::vector<Json>& choices) { return Json::object({{"anyOf", choices}}); }

// NOLINTNEXTLINE(misc-no-recursion): the types are the tables' own
Json type_json(std::string_view type) {
  if (type.ends_with('?')) return any_of({type_json(type.substr(0, type.size() - 1)), type_json("null")});
  if (type.starts_with('['))
    return Json::object({{"type", "array"}, {"items", type_json(type.substr(1, type.size() - 2))}});
  if (type == "time") return Json::object({{"type", "string"}, {"format", "date-time"}});
  if (type == "scalar") return Json::object({{"type", Names{"string", "number"}}});
  if (type.front() >= 'a') return Json::object({{"type", type}});
  return Json::object({{"$ref", "#/components/schemas/" + std::string{type}}});
}

Json schema_json(const Schema& schema) {
  Json properties = Json::object();
  std::vector<std::string> required;
  for (const std::string& member : split_list(schema.members, ' ')) {
    const std::vector<std::string_view> parts = split(member, ':');
    const std::string_view name = parts[0].substr(0, parts[0].find('?'));
    properties.set(name, type_json(parts.at(1)));
    if (name == parts[0]) required.emplace_back(name);
  }
  Json json = Json::object({{"type", "object"}, {"properties", properties}, {"required", required}});
  return schema.description.empty() ? json : json.set("description", schema.description);
}

Json body_json(const std::vector<Field>& fields) {
  Json properties = Json::object();
  for (const Field& field : fields) {
    // A list of names may also be one string with commas.
    Json type = field.type == "[string]" ? any_of({type_json(field.type), type_json("string")})
                                         : type_json(field.type);
    properties.set(field.name, type.set("description", field.help));
  }
  return Json::object({{"type", "object"}, {"properties", properties}, {"additionalProperties", false}});
}

Json content(std::string_view type, const Json& schema) {
  return Json::object({{type, Json::object({{"schema", schema}})}});
}

Json parameters_json(const Route& route) {
  static const std::map<std::string_view, std::string_view> kParts{
      {"job", "A job or an array (12), or some of its tasks (12_3, 12_[4-9])."},
      {"nodes", "A name, or a host list such as n[1-4]."},
      {"token", "A token's id."}};
  Json all = Json::array();
  for (std::string_view part : split(route.path, '/')) {
    if (!part.starts_with('{')) continue;
    part = part.substr(1, part.size() - 2);
    all.push(Json::object({{"name", part},
                           {"in", "path"},
                           {"required", true},
                           {"schema", type_json("string")},
                           {"description", kParts.contains(part) ? kParts.at(part) : "Its name."}}));
  }
  for (const Field& field : route.query)
    all.push(Json::object({{"name", field.name},
                           {"in", "query"},
                           {"schema", type_json(field.type)},
                           {"description", field.help}}));
  if (route.takes_idempotency_key) {
    all.push(Json::object(
        {{"name", "Idempotency-Key"},
         {"in", "header"},
         {"schema", type_json("string")},
         {"description",
          "The same request with the same key is carried out once, and gets the same answer."}}));
  }
  return all;
}

Json operation_json(const Route& route) {
  Json types = route.reply.empty() ? Json::object() : content(kJsonType, type_json(route.reply));
  if (!route.other_type.empty()) types.set(route.other_type, Json::object({{"schema", type_json("string")}}));
  Json responses =
      Json::object({{std::to_string(route.status),
                     Json::object({{"description", status_words(route.status)}, {"content", types}})}});
  if (std::ranges::count(route.body, "dry_run", &Field::name) > 0)
    responses.set("200", Json::object({{"description", "With dry_run"},
                                       {"content", content(kJsonType, type_json("Estimate"))}}));
  for (const char* status : {"401", "default"})
    responses.set(status, Json::object({{"$ref", "#/components/responses/Problem"}}));
  Json operation = Json::object({{"operationId", route.operation},
                                 {"summary", route.summary},
                                 {"tags", Names{split(route.path, '/').at(1)}},
                                 {"parameters", parameters_json(route)},
                                 {"responses", responses}});
  if (!route.body.empty())
    operation.set("requestBody", Json::object({{"content", content(kJsonType, body_json(route.body))}}));
  return operation;
}

Json components_json() {
  Json all = Json::object();
  for (const Schema& schema : schemas()) all.set(schema.name, schema_json(schema));
  std::vector<Field> batch_job = job_fields();
  batch_job.push_back({"ref", "string", "By which the batch's other jobs name it."});
  batch_job.push_back(
      {"needs", "[Need]", "It starts when all are met, and is cancelled when one cannot be."});
  all.set("BatchJob", body_json(batch_job));
  all.set(
      "Need",
      any_of({type_json("string"),
              body_json(
                  {{"ref", "string", "A job of the batch."},
                   {"when", "string",
                    "completed (as with a bare ref), failed, ended, started or same_index_completed."}})}));
  all.set("Words", type_json("[string]"));
  all.set("Variables", type_json("object").set("additionalProperties", type_json("scalar")));
  const Json problem = Json::object({{"description", "A refusal or a failure"},
                                     {"content", content("application/problem+json", type_json("Problem"))}});
  const Json bearer =
      Json::object({{"type", "http"}, {"scheme", "bearer"}, {"description", "From `gangway token`."}});
  return Json::object({{"schemas", all},
                       {"responses", Json::object({{"Problem", problem}})},
                       {"securitySchemes", Json::object({{"token", bearer}})}});
}

Json describe() {
  std::map<std::string, Json> by_path;
  for (const Route& route : routes())
    by_path.try_emplace(route.whole_path(), Json::object())
        .first->second.set(lower_case(route.method), operation_json(route));
  Json paths = Json::object();
  for (const auto& [path, operations] : by_path) paths.set(path, operations);
  const Json info = Json::object(
      {{"title", "Gangway"},
       {"version", version()},
       {"description",
        "The batch scheduler's HTTP API. Later releases add members to answers, and remove none."}});
  return Json::object({{"openapi", "3.1.0"},
                       {"info", info},
                       {"security", Json::array().push(Json::object({{"token", Json::array()}}))},
                       {"paths", paths},
                       {"components", components_json()}});
}

}  // namespace

const Json& openapi_json() {
  static const Json kDescription = describe();
  return kDescription;
}

}  // namespace gangway::api
