#pragma once

// What the jobs of a batch need of one another, and the order that follows from it.

#include <string>
#include <vector>

#include "api/body.h"
#include "base/result.h"
#include "model/dependency.h"

namespace gangway::api {

// For each job, terms whose targets are places in the request.
using Graph = std::vector<std::vector<Dependency>>;

Result<Graph> graph_of(const std::vector<Value>& jobs);
// Each after those that it needs, and otherwise as given.
Result<std::vector<std::size_t>> order_of(const Graph& graph);
// "jobs[3]", for errors.
std::string place_of_job(std::size_t place);

}  // namespace gangway::api
