#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <string>
#include <vector>

#include "core/base/progress.h"
#include "core/report/report.h"

namespace CLI {
class App;
}

namespace ql {

enum class ExitStatus : std::uint8_t { Done = 0, GateFailed = 1, Refused = 2 };

/// One subcommand's arguments. It keeps CLI11, which is slow to compile, to a single file.
class Arguments {
 public:
  explicit Arguments(CLI::App& app) : app_(app) {}

  /// A name without dashes is positional.
  void required(const std::string& name, std::string& value, const std::string& help);
  void option(const std::string& name, std::string& value, const std::string& help);
  void option(const std::string& name, std::vector<std::string>& values, const std::string& help);
  void option(const std::string& name, std::optional<double>& value, const std::string& help);
  /// One of `words`.
  void choice(const std::string& name, std::string& value, const std::vector<std::string>& words,
              const std::string& help);
  /// A whole number above zero.
  void count(const std::string& name, std::int64_t& value, const std::string& help);
  /// With a unit or without: 512M, 2GiB.
  void byteSize(const std::string& name, std::int64_t& value, const std::string& help);
  /// NAME=NUMBER, any number of times.
  void namedNumbers(const std::string& name, std::map<std::string, std::int64_t>& values,
                    const std::string& help);
  void flag(const std::string& name, bool& value, const std::string& help);

 private:
  CLI::App& app_;
};

class Command {
 public:
  virtual ~Command() = default;
  virtual void declare(Arguments& arguments) = 0;
  virtual ExitStatus run(Progress& progress) = 0;
};

std::unique_ptr<Command> makeInspectCommand();
std::unique_ptr<Command> makeCheckpointCommand();
std::unique_ptr<Command> makeRunCommand();
std::unique_ptr<Command> makeCompareCommand();
std::unique_ptr<Command> makeCoverageCommand();
std::unique_ptr<Command> makeShowCommand();
std::unique_ptr<Command> makeRepairCommand();

}  // namespace ql
