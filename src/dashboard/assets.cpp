#include "dashboard/assets.h"

#include <fmt/core.h>

#include <array>
#include <functional>
#include <string>

#ifdef GANGWAY_DASHBOARD
// Each is text, and gets a zero byte for an end.
asm(".pushsection .rodata\n"
    "gangway_page_html: .incbin \"index.html\"\n.byte 0\n"
    "gangway_page_script: .incbin \"app.js\"\n.byte 0\n"
    "gangway_page_style: .incbin \"app.css\"\n.byte 0\n"
    "gangway_page_icon: .incbin \"icon.svg\"\n.byte 0\n"
    ".popsection");
extern "C" [[gnu::visibility("hidden")]] const char gangway_page_html[], gangway_page_script[],
    gangway_page_style[], gangway_page_icon[];
#endif

namespace gangway::dashboard {
namespace {

struct File {
  std::string_view path;
  std::string_view content_type;
  std::string_view bytes;
  std::string etag = fmt::format("\"{:x}\"", std::hash<std::string_view>{}(bytes));
};

}  // namespace

std::optional<Asset> find_asset(std::string_view path) {
  static const std::array kFiles{
#ifdef GANGWAY_DASHBOARD
      File{"/", "text/html; charset=utf-8", gangway_page_html},
      File{"/app.js", "text/javascript; charset=utf-8", gangway_page_script},
      File{"/app.css", "text/css; charset=utf-8", gangway_page_style},
      File{"/icon.svg", "image/svg+xml", gangway_page_icon},
#else
      File{"/", "text/plain", "This Gangway was built without its dashboard.\n"},
#endif
  };
  for (const File& file : kFiles) {
    if (file.path == path) return Asset{file.bytes, file.content_type, file.etag};
  }
  return std::nullopt;
}

}  // namespace gangway::dashboard
