#include "app/cli/command.h"

#include <CLI/CLI.hpp>

#include <iostream>

#include "app/cli/terminal_progress.h"
#include "core/base/bundle.h"
#include "core/base/failure_text.h"
#include "core/base/system.h"
#include "core/report/escape.h"

namespace ql {

void Arguments::required(const std::string& name, std::string& value, const std::string& help) {
  app_.add_option(name, value, help)->required();
}

void Arguments::option(const std::string& name, std::string& value, const std::string& help) {
  app_.add_option(name, value, help);
}

void Arguments::option(const std::string& name, std::vector<std::string>& values, const std::string& help) {
  app_.add_option(name, values, help)->allow_extra_args(false);
}

void Arguments::option(const std::string& name, std::optional<double>& value, const std::string& help) {
  app_.add_option_function<double>(name, [&value](double given) { value = given; }, help);
}

void Arguments::choice(const std::string& name, std::string& value, const std::vector<std::string>& words,
                       const std::string& help) {
  app_.add_option(name, value, help)->check(CLI::IsMember(words));
}

void Arguments::count(const std::string& name, std::int64_t& value, const std::string& help) {
  app_.add_option(name, value, help)->check(CLI::Range(1, INT32_MAX).description(""));
}

void Arguments::byteSize(const std::string& name, std::int64_t& value, const std::string& help) {
  app_.add_option(name, value, help)->transform(CLI::AsSizeValue(false).description(""))->type_name("SIZE");
}

void Arguments::namedNumbers(const std::string& name, std::map<std::string, std::int64_t>& values,
                             const std::string& help) {
  const auto store = [&values, name](const std::vector<std::string>& entries) {
    for (const std::string& entry : entries) {
      const std::size_t equals = entry.rfind('=');
      if (equals == std::string::npos ||
          !CLI::detail::lexical_cast(entry.substr(equals + 1), values[entry.substr(0, equals)])) {
        throw CLI::ValidationError(name, "expected NAME=NUMBER, but got " + entry);
      }
    }
  };
  app_.add_option_function<std::vector<std::string>>(name, store, help)
      ->allow_extra_args(false)
      ->type_name("NAME=N");
}

void Arguments::flag(const std::string& name, bool& value, const std::string& help) {
  app_.add_flag(name, value, help);
}

namespace {

struct Subcommand {
  const char* name;
  const char* summary;
  std::unique_ptr<Command> (*make)();
};

const std::vector<Subcommand> kSubcommands{
    {"compare", "Say which layers of a quantized model lost accuracy, and why", makeCompareCommand},
    {"repair", "Write a quantized model that keeps the answers, from a damaged or a float one",
     makeRepairCommand},
    {"show", "Print or export a saved comparison, without running it again", makeShowCommand},
    {"coverage", "Say which nodes a runtime or chip does not support, and why", makeCoverageCommand},
    {"inspect", "Describe one model: operators, quantizers, names and what cannot run", makeInspectCommand},
    {"checkpoint", "Say which variables will not load from a checkpoint, and why", makeCheckpointCommand},
    {"run", "Run a model once and save its tensors", makeRunCommand},
};

ExitStatus dispatch(int argc, char** argv) {
  CLI::App app("QuantLens finds where a quantized neural network lost accuracy.", "quantlens-cli");
  app.set_version_flag("--version", "QuantLens " + std::string(productVersion()));
  app.require_subcommand(1);
  app.allow_windows_style_options(false);  // A path may start with a slash there too.
  std::map<const CLI::App*, std::unique_ptr<Command>> commands;
  for (const Subcommand& subcommand : kSubcommands) {
    CLI::App* parser = app.add_subcommand(subcommand.name, subcommand.summary);
    Arguments arguments(*parser);
    (commands[parser] = subcommand.make())->declare(arguments);
  }
  try {
    app.parse(argc, argv);
  } catch (const CLI::ParseError& error) {
    return app.exit(error) == 0 ? ExitStatus::Done : ExitStatus::Refused;
  }
  Progress progress(showProgressOnTerminal);
  return commands.at(app.get_subcommands().front())->run(progress);
}

}  // namespace
}  // namespace ql

int main(int argc, char** argv) {
  ql::os::prepareOutput();
  ql::useBundledFiles();
  try {
    return static_cast<int>(ql::dispatch(argc, argv));
  } catch (const std::exception& error) {
    ql::clearTerminalProgress();
    std::cerr << "quantlens-cli: " << ql::escapeForTerminal(ql::failureTextOf(error)) << '\n';
    return static_cast<int>(ql::ExitStatus::Refused);
  }
}
