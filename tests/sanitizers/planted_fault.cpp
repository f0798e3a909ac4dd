// Commits the fault that its argument names, to show that a sanitizer's reports arrive.
#include <limits>
#include <memory>
#include <string_view>
#include <thread>
#include <vector>

int main(int count, char** arguments) {
  const std::string_view fault = count == 2 ? arguments[1] : "";
  if (fault == "overrun") {
    const std::vector<int> two(2);
    const int* first = two.data();
    return first[count];
  }
  if (fault == "overflow") {
    const volatile int largest = std::numeric_limits<int>::max();
    return largest + count;
  }
  if (fault == "leak") {
    // On a thread, since a stale pointer on the main stack would hide the leak.
    const std::jthread loser{
        [count] { [[maybe_unused]] int* const volatile lost = std::make_unique<int>(count).release(); }};
    return 0;
  }
  if (fault == "race") {
    volatile int shared = 0;
    const std::jthread other{[&shared] { shared = 1; }};
    shared = 2;
    return 0;
  }
  return 2;
}
