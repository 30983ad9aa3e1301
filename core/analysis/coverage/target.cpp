#include "core/analysis/coverage/target.h"

#include <QDir>
#include <QFileInfo>
#include <nlohmann/json.hpp>

#include "core/base/error.h"
#include "core/base/limits.h"

namespace ql {
namespace {

using Json = nlohmann::json;

constexpr std::int64_t kLargestFile = 4 << 20;

/// One object of the file. A key that nobody asks for is a mistake, most likely a misspelling.
class Fields {
 public:
  explicit Fields(const Json& object) : object_(object) {
    require(object.is_object(), "an object is expected");
  }

  /// Calls `read` if the key is there, and puts the key in front of its errors.
  void optional(const std::string& key, const std::function<void(const Json&)>& read) {
    known_.push_back(key);
    if (object_.contains(key)) inContext('"' + key + '"', [&] { read(object_[key]); });
  }
  void required(const std::string& key, const std::function<void(const Json&)>& read) {
    if (!object_.contains(key) && missing_.empty()) missing_ = key;
    optional(key, read);
  }
  void finish() const {
    for (const auto& [key, value] : object_.items()) {
      require(std::ranges::find(known_, key) != known_.end(), "\"{}\" is not a key here; these are: {}", key,
              join(known_, ", "));
    }
    require(missing_.empty(), "\"{}\" is missing", missing_);
  }

 private:
  const Json& object_;
  std::vector<std::string> known_;
  std::string missing_;
};

std::string textOf(const Json& json) {
  require(json.is_string(), "text in quotes is expected");
  return json.get<std::string>();
}

auto into(std::string& text) {
  return [&text](const Json& json) { text = textOf(json); };
}

auto into(std::set<std::string>& names) {
  return [&names](const Json& json) {
    require(json.is_array() && !json.empty(), "a list of names is expected");
    for (const Json& item : json) names.insert(textOf(item));
  };
}

/// The position of the text among `choices`.
int choiceOf(const Json& json, const std::vector<std::string>& choices) {
  const auto found = std::ranges::find(choices, textOf(json));
  require(found != choices.end(), "\"{}\" is not one of: {}", textOf(json), join(choices, ", "));
  return static_cast<int>(found - choices.begin());
}

Format formatOf(const Json& json) {
  std::vector<std::string> keys(kFormats.size());
  std::ranges::transform(kFormats, keys.begin(), &FormatInfo::key);
  return kFormats[choiceOf(json, keys)].format;
}

std::set<Format> allFormats() {
  std::set<Format> formats;
  for (const FormatInfo& each : kFormats) formats.insert(each.format);
  return formats;
}

Fact parameterOf(const Json& json) {
  if (json.is_number()) return Fact::of(json.get<double>());
  if (json.is_string()) return Fact::of(textOf(json));
  require(json.is_array(), "a number, text or a list of those is expected");
  Fact list = Fact::list();
  for (const Json& item : json) list.items.push_back(parameterOf(item));
  return list;
}

void forEachEntry(const Json& object, const std::function<void(const std::string&, const Json&)>& read) {
  require(object.is_object(), "an object is expected");
  for (const auto& entry : object.items())
    inContext('"' + entry.key() + '"', [&] { read(entry.key(), entry.value()); });
}

TargetRule ruleOf(const Json& json, const Target& target, const Parameters& parameters) {
  TargetRule rule;
  Fields fields(json);
  fields.optional("ops", into(rule.ops));
  fields.optional("except", into(rule.except));
  fields.optional("when", [&](const Json& text) { rule.when = parseExpression(textOf(text), parameters); });
  fields.required("require",
                  [&](const Json& text) { rule.require = parseExpression(textOf(text), parameters); });
  fields.required("rule", into(rule.rule));
  fields.optional("fix", into(rule.fix));
  fields.finish();
  require(rule.ops.empty() || rule.except.empty(), R"(give either "ops" or "except")");
  for (const std::string& op : rule.ops.empty() ? rule.except : rule.ops)
    require(target.operators.contains(op), "{} is not among the \"operators\"", op);
  return rule;
}

Json parseJson(std::string_view text) {
  const auto limitDepth = [](int depth, Json::parse_event_t, const Json&) {
    require(depth <= limits::kNesting, "nested more than {} deep", limits::kNesting);
    return true;
  };
  try {
    return Json::parse(text, limitDepth, true, /*ignore_comments=*/true);
  } catch (const Json::exception& error) {
    const std::string_view message = error.what();
    fail("not valid JSON: {}", message.substr(message.find("] ") + 2));
  }
}

TargetPtr readTarget(const Path& path) {
  return inContext(path, [&] {
    const std::string text = readFileStart(path, kLargestFile + 1);
    require(text.size() <= kLargestFile, "a target file may take at most {}", formatBytes(kLargestFile));
    return parseTarget(text);
  });
}

}  // namespace

std::string Target::provenance() const {
  return wasRun ? tr("Checked by running it ({}).", version)
                : tr("Read from its documents ({}), and not run.", version);
}

TargetPtr parseTarget(std::string_view json) {
  const Json root = parseJson(json);
  require(root.is_object() && root.contains("quantlens_target"),
          "this is no target file: \"quantlens_target\" is missing");
  auto target = std::make_shared<Target>();
  Parameters parameters;
  Fields fields(root);
  fields.required("quantlens_target", [](const Json& version) {
    require(version == kTargetFormatVersion, "this QuantLens reads version {} of the format, not {}",
            kTargetFormatVersion, version.dump());
  });
  fields.required("name", into(target->name));
  target->title = target->name;
  fields.optional("title", into(target->title));
  fields.required("source", into(target->source));
  fields.required("version", into(target->version));
  fields.optional("checked", [&](const Json& how) { target->wasRun = choiceOf(how, {"read", "run"}) == 1; });
  fields.required("formats", [&](const Json& list) {
    require(list.is_array() && !list.empty(), "a list of names is expected");
    for (const Json& item : list) target->formats.insert(formatOf(item));
  });
  fields.optional("on_miss", [&](const Json& what) {
    target->onMiss = static_cast<Target::OnMiss>(choiceOf(what, {"refuse", "fallback", "fallback-rest"}));
  });
  fields.optional("parameters", [&](const Json& object) {
    forEachEntry(object,
                 [&](const std::string& key, const Json& value) { parameters[key] = parameterOf(value); });
  });
  fields.required("operators", into(target->operators));
  fields.optional("unlisted_fix", into(target->unlistedFix));
  fields.optional("fixes", [&](const Json& object) {
    forEachEntry(object, [&](const std::string& op, const Json& fix) { target->fixes[op] = textOf(fix); });
  });
  fields.optional("folded",
                  [&](const Json& text) { target->folded = parseExpression(textOf(text), parameters); });
  fields.optional("group_before", into(target->groupBefore));
  fields.optional("group_after", into(target->groupAfter));
  fields.optional("open_domains", into(target->openDomains));
  fields.optional("fuses_relu", [&](const Json& flag) {
    require(flag.is_boolean(), "true or false is expected");
    target->fusesRelu = flag.get<bool>();
  });
  const auto intoRules = [&](std::vector<TargetRule>& rules) {
    return [&](const Json& list) {
      require(list.is_array(), "a list is expected");
      for (const Json& item : list)
        rules.push_back(
            inContext(tr("rule {}", rules.size() + 1), [&] { return ruleOf(item, *target, parameters); }));
    };
  };
  fields.optional("rules", intoRules(target->rules));
  fields.optional("speed_rules", intoRules(target->speedRules));
  fields.finish();
  return target;
}

const std::vector<TargetPtr>& shippedTargets() {
  static const std::vector<TargetPtr> targets = [] {
    std::vector<TargetPtr> all{
        std::make_shared<const Target>(Target{.name = kOwnTarget,
                                              .title = "QuantLens",
                                              .source = tr("The operators that QuantLens itself can run."),
                                              .version = std::string(productVersion()),
                                              .wasRun = true,
                                              .formats = allFormats(),
                                              .ownExecutor = true})};
    for (const QFileInfo& file : QDir(":/targets").entryInfoList(QDir::Files, QDir::Name))
      all.push_back(readTarget(file.filePath().toStdString()));
    return all;
  }();
  return targets;
}

std::vector<std::string> shippedTargetNames() {
  std::vector<std::string> names{kOwnTarget};
  for (const QFileInfo& file : QDir(":/targets").entryInfoList(QDir::Files, QDir::Name))
    names.push_back(file.baseName().toStdString());
  return names;
}

TargetPtr openTarget(const std::string& nameOrPath) {
  const QString wanted = QString::fromStdString(nameOrPath.empty() ? kOwnTarget : nameOrPath);
  for (const TargetPtr& target : shippedTargets()) {
    if (wanted.toLower().toStdString() == target->name) return target;
  }
  require(QFileInfo::exists(wanted), "'{}' is neither a file nor one of the targets {}", nameOrPath,
          join(shippedTargetNames(), ", "));
  return readTarget(nameOrPath);
}

const char* usualTargetOf(const Model& model) {
  if (model.format == Format::TfLite) return "litert";
  return model.format == Format::Onnx && model.sideFile.empty() ? "ort-cpu" : kOwnTarget;
}

}  // namespace ql
