#pragma once

namespace gangway::os {

// Once the main heap is large, asks that it grow in huge pages: with a million jobs, finding a page costs
// more than most of what is done with it. Cheap enough to call after every pass.
void use_huge_pages_if_large();

}  // namespace gangway::os
