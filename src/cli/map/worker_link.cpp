#include "cli/map/worker_link.h"

#include "base/overloaded.h"

namespace gangway::cli::map {

namespace stream = wire::stream;

void WorkerLink::send(const ToWorker& message) { wire::append_frame(untaken_, message); }

bool WorkerLink::tend() {
  const bool is_settled = node.tend();
  if (const auto taken = node.input_taken(); taken > taken_) {
    untaken_.erase(0, *taken - taken_);
    taken_ = *taken;
  }
  const std::string_view window = std::string_view{untaken_}.substr(0, stream::kWindowBytes);
  node.send_input(window, taken_, is_closed_ && window.size() == untaken_.size());
  return is_settled;
}

void WorkerLink::read(const Listener& listener) {
  node.read([&](const stream::ToClient& message) {
    std::visit(Overloaded{
                   [&](const stream::Output& output) {
                     output.is_error ? listener.on_text(output.bytes) : take_output(output.bytes, listener);
                   },
                   [&](const stream::TaskEnded& /*worker*/) {
                     listener.on_text(std::exchange(before_greeting_, {}));
                     stage_ = Stage::Left;
                   },
                   [&](const stream::Stopping& stopping) { listener.on_stopping(stopping); },
                   [](const auto&) {},
               },
               message);
  });
}

void WorkerLink::take_output(std::string_view bytes, const Listener& listener) {
  if (stage_ == Stage::Left) return listener.on_text(bytes);
  if (stage_ == Stage::Working) {
    frames_.append(bytes);
  } else if (const std::size_t at = before_greeting_.append(bytes).find(kGreeting); at != std::string::npos) {
    const std::string_view all = before_greeting_;
    listener.on_text(all.substr(0, at));
    frames_.append(all.substr(at + kGreeting.size()));
    before_greeting_.clear();
    stage_ = Stage::Working;
  }
  while (stage_ == Stage::Working) {
    const auto frame = frames_.next();
    if (frame && !*frame) return;
    Result<FromWorker> message = frame ? wire::decode<FromWorker>(**frame) : fail(frame.error());
    if (!message) return node.give_up(message.error());
    if (std::holds_alternative<Leaving>(*message)) stage_ = Stage::Left;
    listener.on_message(*message);
  }
}

}  // namespace gangway::cli::map
