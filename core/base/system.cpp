#include "core/base/system.h"

#include <fcntl.h>
#include <unistd.h>
#ifdef _WIN32
#include <pthread.h>
#include <windows.h>
#else
#include <sys/mman.h>
#include <sys/stat.h>
#endif

#include <algorithm>
#include <cerrno>
#include <csignal>
#include <filesystem>
#include "core/base/native_path.h"

namespace ql::os {

#ifdef _WIN32

namespace {

/// When a thread ends, MinGW frees its thread_local objects before it runs their destructors (GCC's bug
/// 80816). So they are never freed, which costs a few hundred bytes for each thread.
[[gnu::constructor]] void keepThreadLocalStorage() {
  [[maybe_unused]] thread_local volatile bool inUse = false;
  inUse = true;
  pthread_key_t newest = 0;
  pthread_key_create(&newest, nullptr);
  for (pthread_key_t key = 0; key < newest; ++key) {
    void* module = nullptr;
    RtlPcToFileHeader(reinterpret_cast<void*>(_pthread_key_dest[key]), &module);
    if (module == GetModuleHandleW(L"libgcc_s_seh-1.dll")) _pthread_key_dest[key] = [](void* /*storage*/) {};
  }
}

HANDLE handleOf(int descriptor) { return reinterpret_cast<HANDLE>(_get_osfhandle(descriptor)); }

std::int64_t joined(DWORD high, DWORD low) {
  return static_cast<std::int64_t>(std::uint64_t{high} << 32 | low);
}

}  // namespace

std::int64_t machineMemory() {
  MEMORYSTATUSEX status{.dwLength = sizeof(MEMORYSTATUSEX)};
  GlobalMemoryStatusEx(&status);
  return static_cast<std::int64_t>(status.ullTotalPhys);
}

void preferLargePages(void* /*block*/, std::size_t /*bytes*/) {}

Path programFolder() {
  constexpr DWORD kLongestPath = 32768;
  std::wstring name(kLongestPath, 0);
  name.resize(GetModuleFileNameW(nullptr, name.data(), kLongestPath));
  return pathFrom(std::filesystem::path(name).parent_path());
}

void prepareOutput() {
  for (const int descriptor : {STDOUT_FILENO, STDERR_FILENO}) {
    if (DWORD mode = 0; GetConsoleMode(handleOf(descriptor), &mode)) {
      SetConsoleMode(handleOf(descriptor), mode | ENABLE_VIRTUAL_TERMINAL_PROCESSING);
      SetConsoleOutputCP(CP_UTF8);
    } else {
      _setmode(descriptor, _O_BINARY);
    }
  }
}

int openForReading(const Path& path) {
  const HANDLE file = CreateFileW(nativePathOf(path).c_str(), GENERIC_READ,
                                  FILE_SHARE_READ | FILE_SHARE_WRITE | FILE_SHARE_DELETE, nullptr,
                                  OPEN_EXISTING, FILE_ATTRIBUTE_NORMAL, nullptr);
  if (file != INVALID_HANDLE_VALUE) return _open_osfhandle(reinterpret_cast<std::intptr_t>(file), _O_RDONLY);
  errno = EACCES;
  return -1;
}

std::int64_t readAt(int descriptor, void* target, std::int64_t length, std::int64_t offset) {
  OVERLAPPED place{};
  place.Offset = static_cast<DWORD>(offset);
  place.OffsetHigh = static_cast<DWORD>(offset >> 32);
  DWORD count = 0;
  const auto wanted = static_cast<DWORD>(std::min<std::int64_t>(length, INT32_MAX));
  return ReadFile(handleOf(descriptor), target, wanted, &count, &place) ? std::int64_t{count} : -1;
}

FileState stateOf(int descriptor) {
  BY_HANDLE_FILE_INFORMATION file{};
  if (!GetFileInformationByHandle(handleOf(descriptor), &file)) return {};
  return {joined(file.nFileSizeHigh, file.nFileSizeLow),
          joined(file.ftLastWriteTime.dwHighDateTime, file.ftLastWriteTime.dwLowDateTime)};
}

#else

std::int64_t machineMemory() { return sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE); }

void preferLargePages([[maybe_unused]] void* block, [[maybe_unused]] std::size_t bytes) {
#ifdef MADV_HUGEPAGE
  constexpr std::size_t kLargePage = 2 << 20;
  if (std::align(kLargePage, kLargePage, block, bytes) != nullptr) madvise(block, bytes, MADV_HUGEPAGE);
#endif
}

Path programFolder() {
  std::error_code unknown;
  return std::filesystem::read_symlink("/proc/self/exe", unknown).parent_path();
}

void prepareOutput() {
  for (const int number : {SIGPIPE, SIGXFSZ}) std::signal(number, SIG_IGN);
}

int openForReading(const Path& path) { return open(path.c_str(), O_RDONLY | O_CLOEXEC); }

std::int64_t readAt(int descriptor, void* target, std::int64_t length, std::int64_t offset) {
  while (true) {
    if (const std::int64_t count = pread(descriptor, target, length, offset); count >= 0 || errno != EINTR)
      return count;
  }
}

FileState stateOf(int descriptor) {
  struct stat status{};
  if (fstat(descriptor, &status) != 0) return {};
  constexpr std::int64_t kCentury = 3'000'000'000;
  return {status.st_size, status.st_mtim.tv_sec % kCentury * 1'000'000'000 + status.st_mtim.tv_nsec};
}

#endif

}  // namespace ql::os
