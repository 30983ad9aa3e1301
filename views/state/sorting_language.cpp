#include "views/state/sorting_language.h"

#include <QFileInfo>
#include <algorithm>

#include "core/base/error.h"
#include "core/formats/gguf/imatrix.h"
#include "core/formats/text/text_samples.h"
#include "core/formats/text/tokenizer.h"

namespace ql {
namespace {

bool isNamedLikeText(const Path& path) {
  return QStringList{"txt", "text", "md", "rst", "raw"}.contains(
      QFileInfo(QString::fromStdString(path)).suffix(), Qt::CaseInsensitive);
}

/// Takes the first file of a kind out of `paths`. Empty if there is none.
Path takeFirst(std::vector<Path>& paths, const std::function<bool(const Path&)>& isOfKind) {
  const auto found = std::ranges::find_if(
      paths, [&](const Path& path) { return inContext(path, [&] { return isOfKind(path); }); });
  if (found == paths.end()) return {};
  Path taken = std::move(*found);
  paths.erase(found);
  return taken;
}

}  // namespace

void sortOutLanguageFiles(OpenRequest& added, const InputOptions& currentInputs) {
  if (added.side) return;  // It was dropped as a model, and the reader says why it is none.
  InputOptions inputs = added.inputs.value_or(currentInputs);
  const Path tokenizer = takeFirst(added.unsorted, looksLikeTokenizer);
  const Path imatrix = takeFirst(added.unsorted, looksLikeImatrix);
  // Beside arrays or pictures, a list of short lines holds their labels.
  const bool mayBeLabels =
      (!inputs.path.empty() && !inputs.text) || std::ranges::any_of(added.unsorted, looksLikeSamples);
  const Path text = takeFirst(added.unsorted, [&](const Path& path) {
    return isNamedLikeText(path) && looksLikeText(path) && (!mayBeLabels || readsLikeProse(path));
  });
  if (text.empty() && tokenizer.empty() && imatrix.empty()) return;
  if (!text.empty()) inputs = withPath(inputs, text);
  if (!imatrix.empty()) inputs.imatrix = imatrix;
  if (!tokenizer.empty()) {
    require(looksLikeText(inputs.path), "{} is a tokenizer. Give it together with a text.",
            fileNameOf(tokenizer));
    inputs.text = TextOptions{tokenizer, inputs.text.value_or(TextOptions()).context};
  }
  added.inputs = inputs;
}

}  // namespace ql
