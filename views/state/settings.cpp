#include "views/state/settings.h"

#include <QSettings>
#include <QStandardPaths>

#include "core/base/error.h"
#include "core/formats/samples/preparation_options.h"
#include "views/theme/language.h"
#include "views/theme/text.h"

namespace ql {
namespace {

const QStringList kThemeNames{"system", "light", "dark"};

bool isUsable(const QSettings& file) { return file.value("version", 1).toInt() <= Settings::kVersion; }

std::map<std::string, std::int64_t> readNumbers(const QSettings& file, const char* key) {
  std::map<std::string, std::int64_t> numbers;
  for (const QString& entry : file.value(key).toStringList())
    numbers[entry.section('=', 0, -2).toStdString()] = entry.section('=', -1).toLongLong();
  return numbers;
}

void writeNumbers(QSettings& file, const char* key, const std::map<std::string, std::int64_t>& numbers) {
  QStringList entries;
  for (const auto& [name, number] : numbers) entries << qs(name) + '=' + QString::number(number);
  if (!entries.isEmpty()) file.setValue(key, entries);
}

/// Nothing for an entry that was damaged.
std::optional<RecentPair> readPair(QSettings& file) {
  const auto path = [&](const char* key) { return file.value(key).toString().toStdString(); };
  RecentPair pair{.models = {path("reference"), path("quantized")},
                  .inputs = {.path = path("inputs"), .labels = path("labels"), .classes = path("classes")}};
  OptionTexts texts;
  for (const PreparationOption& option : preparationOptions())
    texts[option.name] = path(option.name.substr(2).c_str());
  try {
    parsePreparation(texts, pair.inputs);
  } catch (const Error&) {
    return std::nullopt;
  }
  if (pair.models.reference.empty() || pair.models.quantized.empty()) return std::nullopt;
  pair.inputs.dimensions = readNumbers(file, "dimensions");
  pair.choices.inputValues = readNumbers(file, "set");
  for (const QString& name : file.value("outputs").toStringList())
    pair.choices.outputs.push_back(name.toStdString());
  pair.saved = path("saved");
  return pair;
}

void writePair(QSettings& file, const RecentPair& pair) {
  file.setValue("reference", qs(pair.models.reference));
  file.setValue("quantized", qs(pair.models.quantized));
  file.setValue("inputs", qs(pair.inputs.path));
  file.setValue("labels", qs(pair.inputs.labels));
  if (!pair.inputs.classes.empty()) file.setValue("classes", qs(pair.inputs.classes));
  writeNumbers(file, "dimensions", pair.inputs.dimensions);
  writeNumbers(file, "set", pair.choices.inputValues);
  QStringList outputs;
  for (const std::string& name : pair.choices.outputs) outputs << qs(name);
  if (!outputs.isEmpty()) file.setValue("outputs", outputs);
  if (!pair.saved.empty()) file.setValue("saved", qs(pair.saved));
  for (const auto& [option, text] : spellPreparation(pair.inputs))
    file.setValue(qs(option.substr(2)), qs(text));
}

}  // namespace

std::optional<ThemeChoice> themeNamed(const QString& name) {
  const auto index = kThemeNames.indexOf(name.toLower());
  return index < 0 ? std::nullopt : std::optional(static_cast<ThemeChoice>(index));
}

OpenRequest RecentPair::request() const {
  if (!saved.empty()) return {.unsorted = {saved}, .replaceAll = true};
  return {.models = models, .inputs = inputs, .replaceAll = true, .choices = choices};
}

QString RecentPair::title() const {
  if (!saved.empty()) return qs(fileNameOf(saved));
  return qs(nameApartFrom(models.reference, models.quantized) + " → " +
            nameApartFrom(models.quantized, models.reference));
}

void Settings::remember(const RecentPair& pair) {
  std::erase_if(recentPairs, [&](const RecentPair& older) {
    return older.saved == pair.saved && (!pair.saved.empty() || older.models == pair.models);
  });
  recentPairs.insert(recentPairs.begin(), pair);
  if (recentPairs.size() > kMostRecentPairs) recentPairs.pop_back();
}

QString Settings::defaultPath() {
  return QStandardPaths::writableLocation(QStandardPaths::GenericConfigLocation) + "/quantlens/settings.ini";
}

Settings Settings::load(const QString& path) {
  Settings settings;
  if (path.isEmpty()) return settings;
  QSettings file(path, QSettings::IniFormat);
  if (!isUsable(file)) return settings;
  settings.theme = themeNamed(file.value("window/theme").toString()).value_or(settings.theme);
  const QString language = languageServing(file.value("window/language").toString());
  if (!language.isEmpty()) settings.language = language;
  settings.geometry = QByteArray::fromBase64(file.value("window/geometry").toString().toLatin1());
  settings.inspectorWidth =
      std::clamp(file.value("window/inspectorWidth", settings.inspectorWidth).toInt(), 0, 4000);
  settings.inspectorShown = file.value("window/inspectorShown", true).toBool();
  const int count = std::min(file.beginReadArray("recent"), kMostRecentPairs);
  for (int index = 0; index < count; ++index) {
    file.setArrayIndex(index);
    if (const auto pair = readPair(file)) settings.recentPairs.push_back(*pair);
  }
  file.endArray();
  return settings;
}

void Settings::save(const QString& path) const {
  if (path.isEmpty()) return;
  QSettings file(path, QSettings::IniFormat);
  if (!isUsable(file)) return;
  file.setValue("version", kVersion);
  file.setValue("window/theme", kThemeNames[static_cast<int>(theme)]);
  file.setValue("window/language", language);
  file.setValue("window/geometry", QString::fromLatin1(geometry.toBase64()));
  file.setValue("window/inspectorWidth", inspectorWidth);
  file.setValue("window/inspectorShown", inspectorShown);
  file.remove("recent");
  file.beginWriteArray("recent");
  for (int index = 0; index < recentPairs.size(); ++index) {
    file.setArrayIndex(index);
    writePair(file, recentPairs[index]);
  }
  file.endArray();
}

}  // namespace ql
