#include "cli/host/exchange.h"

#include <fmt/core.h>

#include <list>

#include "base/spoken.h"
#include "net/loop.h"
#include "wire/frame.h"

namespace gangway::cli {
namespace {

constexpr Duration kTimeToAnswer = std::chrono::seconds{10};

}  // namespace

std::vector<Result<std::string>> inquire(const net::TlsContext& tls, const std::vector<Inquiry>& inquiries) {
  std::vector<Result<std::string>> answers(
      inquiries.size(), fail(Fault::Unreachable, "no answer within " + spoken(kTimeToAnswer)));
  net::Loop loop;
  std::list<net::Channel> open;
  for (std::size_t i = 0; i < inquiries.size(); ++i) {
    Result<os::Descriptor> socket = os::begin_connecting(inquiries[i].to);
    if (!socket) {
      answers[i] = fail(socket.error());
      continue;
    }
    const auto place = std::make_shared<std::list<net::Channel>::iterator>();
    const auto end = [&, i, place](Result<std::string> answer) {
      answers[i] = std::move(answer);
      open.erase(*place);
      if (open.empty()) loop.stop();
    };
    *place = open.emplace(
        open.end(), loop, std::move(*socket), tls.connect(inquiries[i].expected),
        net::Channel::Handlers{.on_message = [end](std::string_view bytes) { end(std::string{bytes}); },
                               .on_closed = [end](const Error& why) { end(fail(why)); }});
    open.back().send(inquiries[i].frame);
  }
  net::Timer deadline{loop};
  deadline.after(kTimeToAnswer, [&] { loop.stop(); });
  if (!open.empty()) loop.run();
  return answers;
}

Result<wire::Admission> ask_controller(const net::TlsContext& tls, const os::Endpoint& controller,
                                       net::Expected expected, const wire::Opening& opening) {
  Result<wire::Admission> admission = inquire(tls, {{controller, std::move(expected), wire::frame(opening)}})
                                          .front()
                                          .and_then(wire::decode<wire::Admission>);
  if (admission) return admission->error ? fail(*admission->error) : admission;
  Error& why = admission.error();
  why.place = "the controller at " + controller.text();
  if (why.fix.empty())
    why.fix =
        fmt::format("check that it runs there, and that no firewall closes TCP port {}", controller.port);
  return admission;
}

}  // namespace gangway::cli
