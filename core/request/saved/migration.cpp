#include "core/request/saved/migration.h"

#include <nlohmann/json.hpp>

namespace ql {
namespace {

using Document = nlohmann::json;

/// Removes a key, and gives its value or null.
Document takeKey(Document& object, const std::string& key) {
  if (!object.is_object() || !object.contains(key)) return {};
  Document value = std::move(object[key]);
  object.erase(key);
  return value;
}

/// Not an initializer list, which would copy, and so recurse through a value of any depth.
Document objectOf(const char* firstKey, Document first, const char* secondKey, Document second) {
  Document object;
  object[firstKey] = std::move(first);
  object[secondKey] = std::move(second);
  return object;
}

void forEachObject(Document& parent, const char* key, void (*migrate)(Document&)) {
  if (!parent.is_object() || !parent[key].is_array()) return;
  for (Document& item : parent[key]) {
    if (item.is_object()) migrate(item);
  }
}

void flattenFigures(Document& object, const char* key, const std::string& prefix) {
  Document figures = takeKey(object, key);
  for (const char* name :
       {"sqnr_db", "outcome", "relative_l2", "cosine", "mean_error", "largest_error", "values"})
    object[prefix + name] = takeKey(figures, name);
  object[prefix + "non_finite"] = objectOf("reference", takeKey(figures, "non_finite_reference"), "quantized",
                                           takeKey(figures, "non_finite_quantized"));
}

void migrateOutput(Document& output) {
  Document outline;
  for (const char* key : {"reference", "quantized", "layer"}) outline[key] = takeKey(output, key);
  output["outline"] = std::move(outline);
  flattenFigures(output, "error", "");
  output["accuracy"] = objectOf("reference", takeKey(output, "reference_accuracy"), "quantized",
                                takeKey(output, "quantized_accuracy"));
}

void migrateLayer(Document& layer) {
  Document outline;
  Document histograms;
  for (const char* side : {"reference", "quantized"}) {
    outline[side] = takeKey(layer, side);
    histograms[side] = takeKey(outline[side], "histogram");
  }
  histograms["error"] = takeKey(layer, "error_histogram");
  outline["quantizer"] = takeKey(layer, "quantizer");
  outline["weight_quantizer"] = takeKey(layer["weights"], "quantizer");
  layer["outline"] = std::move(outline);
  layer["histograms"] = std::move(histograms);
  Document match = objectOf("reason", takeKey(layer, "match"), "doubtful", takeKey(layer, "doubtful"));
  layer["match"] = std::move(match);
  flattenFigures(layer, "accumulated", "");
  flattenFigures(layer, "own", "own_");
  if (layer["weights"].is_object()) flattenFigures(layer["weights"], "error", "");
}

void migrateSensitivityEntry(Document& entry) {
  entry["in_float_sqnr_db"] = takeKey(entry, "in_float_db");
  entry["alone_sqnr_db"] = takeKey(entry, "alone_db");
}

}  // namespace

void migrateFromFormat1(nlohmann::json& document) {
  Document run = takeKey(document, "run");
  document["inputs"] =
      objectOf("description", takeKey(run, "inputs"), "generated", takeKey(run, "generated"));
  document["seconds"] = takeKey(run, "seconds");
  forEachObject(document, "outputs", migrateOutput);
  forEachObject(document, "layers", migrateLayer);
  for (const char* key : {"layers", "groups"})
    forEachObject(document["sensitivity"], key, migrateSensitivityEntry);
}

}  // namespace ql
