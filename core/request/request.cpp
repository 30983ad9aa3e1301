#include "core/request/request.h"

#include <QString>
#include <QStringList>

#include "core/base/error.h"
#include "core/base/shell.h"
#include "core/formats/samples/preparation_options.h"

namespace ql {
namespace {

/// In the order of RangeMethod.
const QStringList kRangeWords{"min-max", "least-squares", "kl", "percentile"};

class CommandLine {
 public:
  explicit CommandLine(const char* command) : text_(std::string("quantlens-cli ") + command) {}

  /// The example is compiled in, and lies under that name in the sources.
  void argument(const std::string& value) {
    if (!value.empty())
      text_ += ' ' + quoteForShell(value.starts_with(":/") ? "resources" + value.substr(1) : value);
  }
  void option(const std::string& name, const std::string& value) {
    flag(name, !value.empty());
    argument(value);
  }
  void option(const std::string& name, std::optional<double> value) {
    if (value) option(name, fmt::format("{}", *value));
  }
  void count(const std::string& name, std::int64_t value) {
    if (value > 0) option(name, std::to_string(value));
  }
  void numbers(const std::string& name, const std::map<std::string, std::int64_t>& values) {
    for (const auto& [key, number] : values) option(name, fmt::format("{}={}", key, number));
  }
  void flag(const std::string& name, bool given) {
    if (given) text_ += ' ' + name;
  }

  const std::string& text() const { return text_; }

 private:
  std::string text_;
};

void spellComparison(CommandLine& line, const Request& request) {
  line.option("--log", request.log);
  line.option(request.inputs.text ? "--text" : "--inputs", request.inputs.path);
  if (request.inputs.text) {
    line.option("--tokenizer", request.inputs.text->tokenizer);
    line.count("--context", request.inputs.text->context);
  }
  line.option("--imatrix", request.inputs.imatrix);
  line.option("--labels", request.inputs.labels);
  line.option("--classes", request.inputs.classes);
  const bool otherCount =
      request.inputs.path.empty() && request.inputs.generatedCount != InputOptions().generatedCount;
  line.count("--samples",
             request.subset.first == 0 && otherCount ? request.inputs.generatedCount : request.subset.first);
  line.option("--only-sample", request.subset.only);
  line.numbers("--dim", request.inputs.dimensions);
  for (const auto& [name, text] : spellPreparation(request.inputs)) line.option(name, text);
  line.option("--on", request.device.on);
  if (findRuntime(request.device.on) != nullptr) {
    line.option("--python", request.device.python);
    line.option("--provider", request.device.provider);
    line.option("--optimization", request.device.optimization);
    line.option("--delegate", request.device.delegate);
    line.count("--timeout", request.device.timeout);
  }
  line.option("--target", request.target);
  line.option("--task", std::string(request.task ? nameOf(*request.task) : ""));
  line.flag("--figures-only", request.figuresOnly);
  line.flag("--hide-samples", request.hidesSamples && request.purpose == Purpose::Compare);
  line.flag("--sensitivity", request.sensitivity);
  line.option("--reach", request.reachDb);
  line.flag("--thorough", request.thorough);
  if (request.whatIf) {
    line.option("--what-if", request.whatIf->tensor);
    for (const Alternative& scheme : request.whatIf->schemes) line.option("--scheme", spellScheme(scheme));
  }
  line.option("--baseline", request.baseline);
  line.option("--tolerance", request.toleranceDb);
  line.option("--fail-if-worse", request.gates.failIfWorse);
  line.option("--min-sqnr", request.gates.minSqnrDb);
  line.option("--min-agreement", request.gates.minAgreement);
  line.option("--max-kl", request.gates.maxKl);
  line.count("--threads", request.threads);
  line.count("--max-memory", request.maxMemory);
}

}  // namespace

std::vector<Path> Request::paths() const {
  std::vector<Path> all{models.reference, models.quantized, checkpoint, log,           inputs.path,
                        inputs.labels,    target,           baseline,   inputs.classes};
  all.push_back(device.dump());
  all.insert(all.end(), {inputs.imatrix, inputs.text.value_or(TextOptions()).tokenizer});
  std::erase(all, Path());
  return all;
}

std::string commandFor(const Request& request) {
  constexpr std::array kCommands{"compare", "inspect", "coverage", "checkpoint", "repair"};
  CommandLine line(kCommands.at(static_cast<std::size_t>(request.purpose)));
  const bool runsSamples = request.purpose == Purpose::Compare || request.purpose == Purpose::Repair;
  if (request.purpose == Purpose::Checkpoint) {
    line.argument(request.log.empty() ? request.models[request.mainSide()] : request.log);
    line.argument(request.checkpoint);
  } else {
    for (const Side side : kSides) line.argument(request.models[side]);
    line.option("--checkpoint", request.checkpoint);
    for (const std::string& name : request.choices.outputs) line.option("--outputs", name);
    line.numbers("--set", request.choices.inputValues);
    line.option("--signature", request.choices.signature);
    line.flag("--no-side-file", request.choices.ignoresSideFile);
    if (!runsSamples) line.option("--target", request.target);
  }
  if (runsSamples) spellComparison(line, request);
  if (request.purpose == Purpose::Repair) {
    line.option("--output", request.repair.output);
    line.count("--max-size", request.repair.maxBytes);
    for (const FixKind kind : request.repair.without) line.option("--without", std::string(nameOf(kind)));
    for (const Fix& fix : request.repair.only) line.option("--fix", spellFix(fix));
  }
  line.flag("--strict", request.gates.strict);
  return line.text();
}

std::string spellScheme(const Alternative& scheme) {
  const Alternative plain;
  std::string text = fmt::format("bits={}", scheme.bits);
  if (scheme.symmetric) text += ",symmetric";
  if (scheme.powerOfTwo) text += ",power-of-two";
  if (scheme.perChannel) text += ",per-channel";
  if (scheme.range) text += ",range=" + kRangeWords[static_cast<int>(*scheme.range)].toStdString();
  if (scheme.percentile != plain.percentile) text += fmt::format(",percentile={}", scheme.percentile);
  if (scheme.multiplierBits != plain.multiplierBits)
    text += fmt::format(",multiplier={}", scheme.multiplierBits);
  if (scheme.sharedGridBits != plain.sharedGridBits)
    text += fmt::format(",shared-grid={}", scheme.sharedGridBits);
  return text;
}

Alternative parseScheme(const std::string& text) {
  Alternative scheme;
  for (const QString& part : QString::fromStdString(text).toLower().split(',')) {
    const QString word = part.section('=', 0, 0).trimmed();
    const QString value = part.section('=', 1).trimmed();
    const auto bits = [&](int fewest, int most) {
      require(value.toInt() >= fewest && value.toInt() <= most,
              "--scheme: {} takes a whole number from {} to {}", word.toStdString(), fewest, most);
      return value.toInt();
    };
    if (word == "bits") {
      scheme.bits = bits(2, 16);
    } else if (word == "multiplier") {
      scheme.multiplierBits = bits(2, 32);
    } else if (word == "shared-grid") {
      scheme.sharedGridBits = bits(2, 24);
    } else if (word == "percentile" && value.toDouble() > 50 && value.toDouble() <= 100) {
      scheme.range = RangeMethod::Percentile;
      scheme.percentile = value.toDouble();
    } else if (word == "range" && kRangeWords.contains(value)) {
      scheme.range = static_cast<RangeMethod>(kRangeWords.indexOf(value));
    } else if (part.trimmed() == "symmetric") {
      scheme.symmetric = true;
    } else if (part.trimmed() == "power-of-two") {
      scheme.powerOfTwo = true;
    } else if (part.trimmed() == "per-channel") {
      scheme.perChannel = true;
    } else {
      fail("--scheme: '{}' is none of {}", part.toStdString(),
           "bits=N, symmetric, power-of-two, per-channel, range=min-max|least-squares|kl|percentile, "
           "percentile=50..100, multiplier=N, shared-grid=N");
    }
  }
  return scheme;
}

}  // namespace ql
