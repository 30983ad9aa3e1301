#include "app/cli/output_paths.h"

#include <unistd.h>

#include <array>
#include <atomic>
#include <csignal>
#include <cstdio>
#include <cstring>
#include <filesystem>

#include "core/base/error.h"
#include "core/base/native_path.h"
#include "core/base/streams.h"
#include "core/request/source_files.h"

namespace ql {
namespace {

namespace fs = std::filesystem;

#ifdef _WIN32
constexpr std::array kInterrupts{SIGINT, SIGTERM, SIGBREAK};
#else
constexpr std::array kInterrupts{SIGINT, SIGTERM, SIGHUP, SIGQUIT};
#endif

std::atomic<int> heldSignal = 0;

/// Blocking the signals would not do: any other thread could still take them.
class HeldInterrupts {
 public:
  HeldInterrupts() {
    for (std::size_t index = 0; index < kInterrupts.size(); ++index)
      usual_[index] = std::signal(kInterrupts[index], [](int number) { heldSignal = number; });
  }
  ~HeldInterrupts() {
    for (std::size_t index = 0; index < kInterrupts.size(); ++index)
      std::signal(kInterrupts[index], usual_[index]);
    if (const int number = heldSignal.exchange(0); number != 0) std::raise(number);
  }
  HeldInterrupts(const HeldInterrupts&) = delete;
  HeldInterrupts& operator=(const HeldInterrupts&) = delete;

 private:
  std::array<void (*)(int), kInterrupts.size()> usual_{};
};

/// Also follows a link to a file that does not exist yet, as writing does.
fs::path placeOf(const Path& output) {
  constexpr int kMostLinks = 40;
  std::error_code unresolved;
  fs::path place = fs::absolute(nativePathOf(output), unresolved);
  for (int link = 0; link < kMostLinks && fs::is_symlink(place, unresolved); ++link)
    place = place.parent_path() / fs::read_symlink(place, unresolved);
  const fs::path canonical = fs::weakly_canonical(place, unresolved);
  return unresolved ? place : canonical;
}

}  // namespace

bool isStandardOutput(const Path& output) {
  return output == "-" || output == "/dev/stdout" || output == "/dev/fd/1";
}

void checkOutputPath(const Path& output, const std::vector<Path>& inputs) {
  require(!isFolder(output) && !output.ends_with('/'), "{}: this is a folder, where a file is expected",
          output);
  for (const Path& input : inputs)
    require(!wouldOverwrite(output, input), "{}: this is an input, and is not overwritten", output);
  const auto check = [&](bool allowed) {
    if (!allowed) fail("{}: cannot be written: {}", output, std::strerror(errno));
  };
  const Path folder = pathFrom(placeOf(output).parent_path());
  require(isStream(output) || isFolder(folder), "{}: the folder does not exist", output);
  check(access(output.c_str(), W_OK) == 0 || errno == ENOENT);
  // Windows refuses to be asked for X_OK, and a folder without it has failed above.
  check(isStream(output) || access(folder.c_str(), W_OK) == 0);
}

bool isSameOutput(const Path& first, const Path& second) {
  if (isStandardOutput(first) || isStandardOutput(second))
    return isStandardOutput(first) && isStandardOutput(second);
  return placeOf(first) == placeOf(second) && placeOf(first) != "/dev/null";
}

void writeUninterrupted(const Path& output, const std::function<void()>& write) {
  if (isStream(output)) return write();  // It leaves nothing behind, and may wait for its reader for ever.
  const HeldInterrupts held;
  write();
}

bool writeToStandardOutput(std::string_view text) {
  const bool written =
      std::fwrite(text.data(), 1, text.size(), stdout) == text.size() && std::fflush(stdout) == 0;
  return written || errno == EPIPE;
}

}  // namespace ql
