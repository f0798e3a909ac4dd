#include "choose/built_in.h"

asm(".pushsection .rodata\n"
    "gangway_catalog: .incbin \"schedulers.yaml\"\n.byte 0\n"
    ".popsection");
extern "C" [[gnu::visibility("hidden")]] const char gangway_catalog[];

namespace gangway::choose {

const char* built_in_catalog() { return gangway_catalog; }

}  // namespace gangway::choose
