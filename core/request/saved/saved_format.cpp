#include <QDir>
#include <nlohmann/json.hpp>

#include <algorithm>

#include "core/base/error.h"
#include "core/base/limits.h"
#include "core/base/memory.h"
#include "core/formats/mistaken_file.h"
#include "core/request/saved/migration.h"
#include "core/request/saved/saved_results.h"
#include "core/request/spelling/spelling.h"

namespace ql {
namespace {

constexpr std::string_view kFormatName = "quantlens-comparison";
/// Raise it only for a change that an older release would misread, and keep reading all earlier ones.
constexpr std::int64_t kFormatVersion = 2;
/// At worst, what one byte of JSON takes once it is parsed.
constexpr std::int64_t kParsedBytesPerByte = 40;

using Fit = ImagePreparation::Fit;
using Filter = ImagePreparation::Filter;
constexpr Archive::Word<Fit> kFitWords[]{{Fit::Stretch, "stretch"}, {Fit::Crop, "crop"}, {Fit::Pad, "pad"}};
constexpr Archive::Word<Filter> kFilterWords[]{
    {Filter::Bilinear, "bilinear"}, {Filter::Bicubic, "bicubic"}, {Filter::Nearest, "nearest"}};

void archiveFingerprint(const Archive& io, Fingerprint& content) {
  io["bytes"].whole(content.bytes);
  io["sha256"].text(content.sha256);
  io["sha256"].check(content.sha256.empty() ||
                     (content.sha256.size() == 64 &&
                      content.sha256.find_first_not_of("0123456789abcdef") == std::string::npos));
}

/// `folder` is the saved comparison's, and matters only for writing.
void archiveFile(const Archive& io, SavedFile& file, const Path& folder) {
  if (!io.present(!file.path.empty())) return;
  if (!io.reading()) {
    const QString relative =
        QDir(QString::fromStdString(folder)).relativeFilePath(QString::fromStdString(file.path));
    const bool reachable = !file.path.starts_with(":/") && QDir::isRelativePath(relative);
    file.relative = reachable ? relative.toStdString() : Path();
  }
  io["path"].text(file.path);
  io["relative"].text(file.relative);
  archiveFingerprint(io, file.content);
  io["external_data"].list(file.external, [](const Archive& item, SavedFile::External& external) {
    item["name"].text(external.name);
    archiveFingerprint(item, external.content);
  });
}

void archiveFiles(const Archive& io, SavedComparison& saved, const Path& folder) {
  for (const auto& [key, file] : {std::pair("reference", &saved.models.reference),
                                  {"quantized", &saved.models.quantized},
                                  {"reference_variables", &saved.variables.reference},
                                  {"quantized_variables", &saved.variables.quantized},
                                  {"inputs", &saved.inputs},
                                  {"labels", &saved.labels},
                                  {"classes", &saved.classes},
                                  {"tokenizer", &saved.tokenizer},
                                  {"imatrix", &saved.imatrix},
                                  {"checkpoint", &saved.checkpoint},
                                  {"target", &saved.targetFile}}) {
    archiveFile(io[key], *file, folder);
  }
  io["reference"].check(!saved.models.reference.path.empty());
  io["quantized"].check(!saved.models.quantized.path.empty());
}

void archiveColours(const Archive& io, std::array<double, 3>& values) {
  io.check(io.length(values.size()) == values.size());
  for (std::size_t index = 0; index < values.size(); ++index) io.at(index).number(values[index]);
}

void archiveSettings(const Archive& io, Request& settings) {
  io["first_samples"].whole(settings.subset.first);
  io["only_sample"].text(settings.subset.only);
  io["generated_samples"].whole(settings.inputs.generatedCount, 1, INT32_MAX);
  io["dimensions"].namedWholes(settings.inputs.dimensions, INT64_MIN);
  io["outputs"].texts(settings.choices.outputs);
  io["set"].namedWholes(settings.choices.inputValues, INT64_MIN);
  io.textIfAny("signature", settings.choices.signature);
  if (const Archive ignores = io["no_side_file"]; ignores.present(true))
    ignores.flag(settings.choices.ignoresSideFile);
  io["target"].text(settings.target);
  io["task"].optional(settings.task, spellTaskKind);
  io["text"].optional(settings.inputs.text, [](const Archive& text, TextOptions& options) {
    text["context"].whole(options.context);
  });
  // In full, since what a preset or a default stands for may change.
  const Archive images = io["images"];
  ImagePreparation& preparation = settings.inputs.images;
  images["fit"].word(preparation.fit, kFitWords);
  images["crop_share"].number(preparation.cropShare);
  images["filter"].word(preparation.filter, kFilterWords);
  images["bgr"].flag(preparation.bgr);
  images["pixel_range"].number(preparation.pixelRange);
  archiveColours(images["mean"], preparation.mean);
  archiveColours(images["std"], preparation.deviation);
  if (SoundPreparation& sounds = settings.inputs.sounds; io["sounds"].present(sounds != SoundPreparation())) {
    const Archive place = io["sounds"];
    place["rate"].whole(sounds.rate, 0, SoundPreparation::kHighestRate);
    place["level"].word(sounds.level, SoundPreparation::kLevelWords);
  }
}

void archiveAll(const Archive& root, SavedComparison& saved, const Path& folder) {
  root["release"].text(saved.release);
  root["time"].text(saved.time);
  root["command"].text(saved.command);
  archiveFiles(root["files"], saved, folder);
  archiveSettings(root["settings"], saved.request);
  archiveResults(root, saved);
}

bool startsLikeSaved(std::string_view bytes) {
  return bytes.substr(0, 64).find(kFormatName) != std::string_view::npos;
}

}  // namespace

std::string encodeSavedComparison(SavedComparison saved, const Path& path) {
  Json document;
  inContext(path, [&] { archiveAll({document, Archive::Way::Save}, saved, absolutePathOf(folderOf(path))); });
  // The name comes first, as the file's signature. A line for each layer keeps a diff readable.
  std::string text = fmt::format(R"({{"format":"{}","version":{})", kFormatName, kFormatVersion);
  for (const auto& [key, part] : document.get_ref<const Json::object_t&>()) {
    text += ",\n\"" + key + "\":";
    if (!part.is_array() || part.empty()) {
      text += part.dump();
      continue;
    }
    for (std::size_t index = 0; index < part.size(); ++index)
      text += (index == 0 ? "[\n" : ",\n") + part[index].dump();
    text += ']';
  }
  return text + "}\n";
}

SavedComparison parseSavedComparison(std::string_view bytes) {
  requireMemory(std::ssize(bytes) * kParsedBytesPerByte);
  nlohmann::json document = nlohmann::json::parse(bytes, nullptr, false);
  require(!document.is_discarded() || !startsLikeSaved(bytes),
          "this saved comparison is damaged or cut short");
  require(!document.is_object() || !document.contains("schema"),
          "this is a JSON report, not a saved comparison. Make one with compare --save");
  require(document.is_object() && document["format"].is_string() &&
              document["format"].get_ref<const std::string&>() == kFormatName,
          "this is not a saved comparison");
  const Archive root(document);
  std::int64_t version = 0;
  root["version"].whole(version, 1);
  require(version <= kFormatVersion,
          "this comparison was saved in format {} by a newer QuantLens; this one reads up to format {}",
          version, kFormatVersion);
  if (version == 1) migrateFromFormat1(document);
  SavedComparison saved;
  archiveAll(root, saved, {});
  saved.takePathsFromFiles();
  return saved;
}

SavedComparison readSavedComparison(const Path& path) {
  return inContext(path, [&] {
    rejectFailedDownload(path);
    // A model that is given by mistake must not be read whole.
    require(readFileStart(path, 64).find('{') != std::string::npos, "this is not a saved comparison");
    return parseSavedComparison(readFile(path).text());
  });
}

bool looksLikeSavedComparison(const Path& path) {
  if (filesAt(path, SourceKind::File).empty()) return false;
  return path.ends_with(kSavedSuffix) ||
         inContext(path, [&] { return startsLikeSaved(readFileStart(path, 64)); });
}

}  // namespace ql
