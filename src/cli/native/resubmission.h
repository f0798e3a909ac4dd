#pragma once

#include "client/client.h"

namespace gangway::cli {

// The call that runs what is left of a batch job or an array as a new job. It prints nothing, and acts for
// whomever the controller takes the client for, who must be the job's owner. Fails as RetryTally::spec does.
Result<wire::Submit> resubmission(Client& client, const JobRef& ref);

}  // namespace gangway::cli
