#include "wire/record_schemas.h"

namespace gangway::wire {

GANGWAY_CODEC(Job);
GANGWAY_CODEC(Step);
GANGWAY_CODEC(Node);
GANGWAY_CODEC(Enrolment);

}  // namespace gangway::wire
