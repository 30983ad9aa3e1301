#include "views/state/settings.h"

#include <QSettings>
#include <QStandardPaths>

#include "views/theme/text.h"

namespace ql {
namespace {

const QStringList kThemeNames{"system", "light", "dark"};
const QStringList kFitNames{"stretch", "crop", "pad"};
const QStringList kFilterNames{"bilinear", "bicubic", "nearest"};

bool isUsable(const QSettings& file) { return file.value("version", 1).toInt() <= Settings::kVersion; }

RecentPair readPair(QSettings& file) {
  const auto path = [&](const char* key) { return file.value(key).toString().toStdString(); };
  RecentPair pair{.models = {path("reference"), path("quantized")},
                  .inputs = {.path = path("inputs"), .labels = path("labels")}};
  ImagePreparation& images = pair.inputs.images;
  images.fit = static_cast<ImagePreparation::Fit>(
      std::max<qsizetype>(0, kFitNames.indexOf(file.value("fit").toString())));
  images.filter = static_cast<ImagePreparation::Filter>(
      std::max<qsizetype>(0, kFilterNames.indexOf(file.value("filter").toString())));
  images.cropShare = file.value("cropShare", images.cropShare).toDouble();
  images.bgr = file.value("bgr", images.bgr).toBool();
  images.pixelRange = file.value("pixelRange", images.pixelRange).toDouble();
  for (int channel = 0; channel < 3; ++channel) {
    images.mean[channel] = file.value(QString("mean%1").arg(channel), 0).toDouble();
    images.deviation[channel] = file.value(QString("deviation%1").arg(channel), 1).toDouble();
  }
  for (const QString& entry : file.value("dimensions").toStringList()) {
    pair.inputs.dimensions[entry.section('=', 0, -2).toStdString()] = entry.section('=', -1).toLongLong();
  }
  return pair;
}

void writePair(QSettings& file, const RecentPair& pair) {
  file.setValue("reference", qs(pair.models.reference));
  file.setValue("quantized", qs(pair.models.quantized));
  file.setValue("inputs", qs(pair.inputs.path));
  file.setValue("labels", qs(pair.inputs.labels));
  QStringList dimensions;
  for (const auto& [name, length] : pair.inputs.dimensions)
    dimensions << qs(name) + '=' + QString::number(length);
  if (!dimensions.isEmpty()) file.setValue("dimensions", dimensions);
  const ImagePreparation& images = pair.inputs.images;
  if (images == ImagePreparation()) return;
  file.setValue("fit", kFitNames[static_cast<int>(images.fit)]);
  file.setValue("filter", kFilterNames[static_cast<int>(images.filter)]);
  file.setValue("cropShare", images.cropShare);
  file.setValue("bgr", images.bgr);
  file.setValue("pixelRange", images.pixelRange);
  for (int channel = 0; channel < 3; ++channel) {
    file.setValue(QString("mean%1").arg(channel), images.mean[channel]);
    file.setValue(QString("deviation%1").arg(channel), images.deviation[channel]);
  }
}

}  // namespace

std::optional<ThemeChoice> themeNamed(const QString& name) {
  const auto index = kThemeNames.indexOf(name.toLower());
  return index < 0 ? std::nullopt : std::optional(static_cast<ThemeChoice>(index));
}

QString RecentPair::title() const {
  return qs(fileNameOf(models.reference) + " → " + fileNameOf(models.quantized));
}

void Settings::remember(const RecentPair& pair) {
  std::erase_if(recentPairs, [&](const RecentPair& older) { return older.models == pair.models; });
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
  settings.geometry = QByteArray::fromBase64(file.value("window/geometry").toString().toLatin1());
  settings.inspectorWidth =
      std::clamp(file.value("window/inspectorWidth", settings.inspectorWidth).toInt(), 0, 4000);
  settings.inspectorShown = file.value("window/inspectorShown", true).toBool();
  const int count = std::min(file.beginReadArray("recent"), kMostRecentPairs);
  for (int index = 0; index < count; ++index) {
    file.setArrayIndex(index);
    const RecentPair pair = readPair(file);
    if (!pair.models.reference.empty() && !pair.models.quantized.empty())
      settings.recentPairs.push_back(pair);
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
