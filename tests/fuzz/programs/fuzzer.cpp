#include <algorithm>
#include <iostream>
#include <thread>

#include "core/base/error.h"
#include "tests/fuzz/mutator.h"
#include "tests/fuzz/targets.h"

/// libFuzzer's entry points. It leaves the options that start with two dashes to us.
extern "C" std::size_t LLVMFuzzerMutate(std::uint8_t* data, std::size_t size, std::size_t room);

namespace ql::fuzz {
namespace {

const Target* chosenTarget = nullptr;
Path slowFolder;

/// A small model can ask for hours of sound arithmetic, so a case is cancelled as a user would cancel it.
/// One that does not stop then meets libFuzzer's timeout.
class Watchdog {
 public:
  /// Null between cases.
  void watch(Progress* progress) {
    const std::scoped_lock lock(mutex_);
    progress_ = progress;
    ticks_ = 0;
  }

 private:
  void keepWatch(const std::stop_token& stop) {
    constexpr int kTicksAllowed = 12;
    while (!stop.stop_requested()) {
      std::this_thread::sleep_for(std::chrono::milliseconds(250));
      const std::scoped_lock lock(mutex_);
      if (progress_ != nullptr && ++ticks_ > kTicksAllowed) progress_->cancel();
    }
  }

  std::mutex mutex_;
  Progress* progress_ = nullptr;
  int ticks_ = 0;
  std::jthread thread_{[this](const std::stop_token& stop) { keepWatch(stop); }};
};

std::string optionIn(std::span<char*> arguments, std::string_view start) {
  for (const std::string_view argument : arguments) {
    if (argument.starts_with(start)) return std::string(argument.substr(start.size()));
  }
  return {};
}

void keep(const Path& pathStart, std::string_view bytes) {
  writeQuickly(fmt::format("{}{:016x}", pathStart, std::hash<std::string_view>()(bytes)), bytes);
}

const std::vector<Case>& chosenSeeds() {
  static const std::vector<Case> seeds = chosenTarget->seeds();
  return seeds;
}

void changeAsLibFuzzerDoes(std::string& bytes) {
  const std::size_t size = bytes.size();
  bytes.resize(size + 64);
  bytes.resize(LLVMFuzzerMutate(reinterpret_cast<std::uint8_t*>(bytes.data()), size, bytes.size()));
}

}  // namespace

/// Without a known target, lists them.
extern "C" int LLVMFuzzerInitialize(int* count, char*** words) {
  const std::span arguments(*words, *count);
  const std::string name = optionIn(arguments, "--target=");
  const auto found = std::ranges::find(targets(), name, &Target::name);
  if (found == targets().end()) {
    for (const Target& target : targets()) std::cout << target.name << '\n';
    std::exit(name.empty() ? 0 : 2);
  }
  chosenTarget = &*found;
  slowFolder = optionIn(arguments, "--slow=");
  if (const Path folder = optionIn(arguments, "--seeds="); !folder.empty()) {
    for (const Case& seed : chosenSeeds()) keep(folder + "/", pack(seed));
  }
  return 0;
}

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  static Watchdog watchdog;
  const std::string_view bytes(reinterpret_cast<const char*>(data), size);
  Progress progress;
  watchdog.watch(&progress);
  try {
    runCase(*chosenTarget, unpack(bytes), progress);
  } catch (const Cancelled&) {
    if (!slowFolder.empty()) keep(slowFolder + "/cancelled-", bytes);
  }
  watchdog.watch(nullptr);
  return progress.cancelled() ? -1 : 0;  // -1 keeps a case out of the corpus.
}

extern "C" std::size_t LLVMFuzzerCustomMutator(std::uint8_t* data, std::size_t size, std::size_t room,
                                               unsigned seed) {
  static const Mutator mutator(chosenSeeds());
  Dice dice(seed, changeAsLibFuzzerDoes);
  Case files = unpack({reinterpret_cast<const char*>(data), size});
  mutator.mutate(files, dice);
  const std::string bytes = pack(files);
  if (bytes.empty() || bytes.size() > room) return size;
  std::ranges::copy(bytes, data);
  return bytes.size();
}

}  // namespace ql::fuzz
