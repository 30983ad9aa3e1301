#include "core/formats/text/text_samples.h"

#include <QFileInfo>
#include <QStringDecoder>

#include <algorithm>

#include "core/base/error.h"
#include "core/base/limits.h"
#include "core/base/units.h"
#include "core/formats/mistaken_file.h"
#include "core/formats/samples/input_matching.h"
#include "core/formats/samples/token_tables.h"
#include "core/formats/text/tokenizer.h"
#include "core/graph/token_inputs.h"
#include "core/tensor/convert.h"

namespace ql {
namespace {

constexpr std::int64_t kUsualContext = 512;
/// The second half then has a token to predict.
constexpr std::int64_t kShortestWindow = 4;
constexpr std::int64_t kSniffedBytes = 4096;

std::string readText(const Path& path) {
  rejectFailedDownload(path);
  require(QFileInfo(QString::fromStdString(path)).size() <= limits::kTextBytes,
          "the file is past the limit of {}", formatBytes(limits::kTextBytes));
  const Bytes bytes = readFile(path);
  QStringDecoder decoder(QStringDecoder::Utf8, QStringDecoder::Flag::Stateless);
  const QString text = decoder.decode(QByteArrayView(bytes.data.get(), bytes.size));
  require(!decoder.hasError() && !text.contains(QChar::Null),
          "this is not text in UTF-8. Save it in that encoding");
  return text.toStdString();
}

const Value& tokenInputAlone(const Graph& graph) {
  const ValueId tokens = tokenInputOf(graph);
  require(tokens != kNone && isInteger(*graph.values[tokens].type),
          "a text gives tokens, but the model takes {}", describeInputs(graph));
  for (const ValueId id : graph.inputs) {
    require(id == tokens || roleOf(graph.values[id]) != InputRole::Other,
            "a text gives no values for the model's input {}. Give arrays with --inputs",
            describeInput(graph.values[id]));
  }
  return graph.values[tokens];
}

/// Negative if the model takes any.
std::int64_t fixedLengthOf(const Value& tokens) { return tokens.shape ? tokens.shape->back().length : -1; }

/// The positions that a small model has a table for, where they show in its graph.
std::int64_t usualContextOf(const Graph& graph) {
  std::int64_t context = kUsualContext;
  for (const Node& node : graph.nodes) {
    if (node.op != "Gather" || node.inputs.empty() || node.inputs[0] == kNone) continue;
    const Value& table = graph.values[node.inputs[0]];
    const bool ofPositions =
        roleByName(table.name) == InputRole::Positions || table.name.find("wpe") != std::string::npos;
    if (ofPositions && table.constant.rank() == 2 && table.constant.dim(0) >= kShortestWindow)
      context = std::min(context, table.constant.dim(0));
  }
  return context;
}

std::int64_t contextFor(const TextOptions& options, const Graph& graph, const Value& tokens) {
  const std::int64_t fixed = fixedLengthOf(tokens);
  require(fixed < 0 || options.context == 0 || options.context == fixed,
          "the model takes exactly {} tokens, so the context cannot be {}", fixed, options.context);
  if (fixed >= 0) return fixed;
  return options.context > 0 ? options.context : usualContextOf(graph);
}

/// An encoder's tokenizer closes each sequence.
bool isCausal(const Model& model, const Tokenizer& tokenizer) {
  const Graph& graph = *model.graph;
  return model.weightFile || tokenizer.suffix().empty() || std::ranges::any_of(graph.inputs, [&](ValueId id) {
           return roleOf(graph.values[id]) == InputRole::Cache;
         });
}

class TextSamples : public Samples {
 public:
  TextSamples(const InputOptions& options, const Model& model)
      : graph_(model.graph),
        source_(fileNameOf(options.path)),
        input_(*inContext(options.path, [&] { return &tokenInputAlone(*graph_); })),
        context_(contextFor(*options.text, *graph_, input_)) {
    const Path tokenizerFile = withTokenizerOf(options, {model.path}).text->tokenizer;
    require(!tokenizerFile.empty(),
            "{}: there is no tokenizer.json or tokenizer.model beside the model. Give one with --tokenizer",
            model.path);
    tokenizer_ = readTokenizer(tokenizerFile);
    causal_ = isCausal(model, *tokenizer_);
    const std::int64_t least =
        kShortestWindow + std::ssize(tokenizer_->prefix()) + std::ssize(tokenizer_->suffix());
    require(context_ >= least, "a window needs at least {} tokens, and the context is {}", least, context_);
    inContext(options.path, [&] { cut(tokenizer_->encode(readText(options.path))); });
    inContext(tokenizerFile, [&] { requireInVocabulary(); });
    inContext(model.path, [&] { inputsOf(windowAt(0)); });
  }

  std::int64_t size() const override { return windows_; }
  Tensors read(std::int64_t index) const override { return inputsOf(windowAt(index)); }

  std::string description() const override {
    const std::string length = formatCount(std::ssize(windowAt(0)));
    std::string text = windows_ == 1 ? tr("1 window of {} tokens from {}", length, source_)
                                     : tr("{} windows of {} tokens from {}", windows_, length, source_);
    if (const std::int64_t rest = std::ssize(tokens_) - windows_ * stride_; rest > 0)
      text = tr("{}, without its last {} tokens", text, formatCount(rest));
    std::vector<const Value*> filled;
    for (const ValueId id : graph_->inputs) {
      if (&graph_->values[id] != &input_) filled.push_back(&graph_->values[id]);
    }
    return filled.empty() ? text : tr("{}, with {}", text, describeFilling(filled));
  }

  std::optional<TextWindow> textOf(std::int64_t index) const override {
    TextWindow window{tokenizer_, windowAt(index), context_};
    if (causal_) window.firstScored = std::ssize(window.tokens) / 2;
    return window;
  }

 private:
  void cut(Ints tokens) {
    const Ints& prefix = tokenizer_->prefix();
    require(std::ssize(tokens) >= kShortestWindow, "the text has {} tokens, and at least {} are needed",
            tokens.size(), kShortestWindow);
    tokens_ = std::move(tokens);
    if (causal_) tokens_.insert(tokens_.begin(), prefix.begin(), prefix.end());
    stride_ = causal_ ? context_ : context_ - std::ssize(prefix) - std::ssize(tokenizer_->suffix());
    windows_ = std::ssize(tokens_) / stride_;
    const bool anyLength = fixedLengthOf(input_) < 0;
    // A short last window would weigh a decoder's figures towards short contexts.
    if (anyLength && (causal_ ? windows_ == 0 : std::ssize(tokens_) % stride_ != 0)) ++windows_;
    require(windows_ > 0, "the text has {} tokens, and at least {} are needed", tokens_.size(), stride_);
    require(windows_ <= limits::kSamples, "{} samples are more than the limit of {}", windows_,
            limits::kSamples);
  }

  void requireInVocabulary() const {
    const auto rows = tableRowsIndexedBy(*graph_, graph_->findValue(input_.name));
    const std::int64_t highest = std::max(std::ranges::max(tokens_), std::ranges::max(windowAt(0)));
    require(!rows || highest < *rows,
            "this tokenizer gives the token {}, but the model has only {}: it belongs to another model",
            highest, rows.value_or(0));
  }

  Ints windowAt(std::int64_t index) const {
    require(index >= 0 && index < windows_, "{}: there is no sample {}", source_, index);
    const auto first = tokens_.begin() + index * stride_;
    Ints window(first, first + std::min(stride_, tokens_.end() - first));
    const Ints& prefix = tokenizer_->prefix();
    if (causal_) {
      // In place of the first tokens, as llama-perplexity has it.
      std::ranges::copy(prefix, window.begin());
    } else {
      window.insert(window.begin(), prefix.begin(), prefix.end());
      window.insert(window.end(), tokenizer_->suffix().begin(), tokenizer_->suffix().end());
    }
    return window;
  }

  Tensors inputsOf(const Ints& window) const {
    const bool hasBatch = !input_.shape || input_.shape->size() > 1;
    const Shape shape = hasBatch ? Shape{1, std::ssize(window)} : Shape{std::ssize(window)};
    if (!fitsShape(shape, input_)) failOnShape(shape, input_);
    Tensors inputs;
    for (const ValueId id : graph_->inputs) {
      const Value& input = graph_->values[id];
      inputs.push_back(&input == &input_ ? cast(Tensor::of(shape, window), *input.type)
                                         : filledInput(input, shape));
    }
    return inputs;
  }

  std::shared_ptr<const Graph> graph_;
  std::string source_;
  const Value& input_;
  std::int64_t context_;
  std::shared_ptr<const Tokenizer> tokenizer_;
  bool causal_ = false;
  Ints tokens_;
  std::int64_t stride_ = 1;
  std::int64_t windows_ = 0;
};

}  // namespace

std::shared_ptr<const Samples> openTextSamples(const InputOptions& options, const Model& model) {
  require(options.labels.empty(), "{}: labels cannot be given with a text", options.labels);
  return std::make_shared<const TextSamples>(options, model);
}

InputOptions withTokenizerOf(InputOptions options, const std::vector<Path>& models) {
  for (const Path& model : models) {
    if (options.text && options.text->tokenizer.empty() && !model.empty())
      options.text->tokenizer = inContext(model, [&] { return tokenizerFileFor(model); });
  }
  return options;
}

InputOptions withTextRecognised(InputOptions options, const Graph& graph) {
  const bool isText =
      tokenInputOf(graph) != kNone && looksLikeText(options.path) && !looksLikeSamples(options.path);
  options.text = isText ? std::optional(options.text.value_or(TextOptions())) : std::nullopt;
  return options;
}

bool looksLikeText(const Path& path) {
  if (!QFileInfo(QString::fromStdString(path)).isFile()) return false;
  const std::string start = inContext(path, [&] { return readFileStart(path, kSniffedBytes); });
  // The decoder keeps a character that the end cuts in two, and does not count it as an error.
  QStringDecoder decoder(QStringDecoder::Utf8);
  const QString text = decoder.decode(QByteArray::fromStdString(start));
  return !text.isEmpty() && !decoder.hasError() &&
         std::ranges::none_of(text, [](QChar letter) { return letter.unicode() < ' ' && !letter.isSpace(); });
}

bool readsLikeProse(const Path& path) {
  constexpr std::int64_t kWordsInLine = 6;
  const std::string start = inContext(path, [&] { return readFileStart(path, kSniffedBytes); });
  return std::ranges::count(start, ' ') >
         kWordsInLine * std::max<std::int64_t>(std::ranges::count(start, '\n'), 1);
}

}  // namespace ql
