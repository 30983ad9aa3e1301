#include "core/analysis/checkpoint/variable_kinds.h"

#include <QRegularExpression>

namespace ql {
namespace {

constexpr std::string_view kObjectKeyEnd = "/.ATTRIBUTES/VARIABLE_VALUE";

struct Sign {
  VariableKind kind;
  QRegularExpression pattern;
};

/// The first that matches decides.
const std::vector<Sign>& signs() {
  static const std::vector<Sign> kSigns{
      {VariableKind::OptimizerSlot,
       QRegularExpression(
           R"(/(Momentum|RMSProp|Adam|AdamW|Adagrad|Adadelta|Ftrl|LARS|ExponentialMovingAverage)(_\d+)?$)"
           R"(|/adam_[mv]$|(^|/)beta[12]_power(_\d+)?$|\.OPTIMIZER_SLOT|(^|[/.])_?optimizer[/.])"
           R"(|(^|/)(Adam|SGD|RMSprop)/)")},
      {VariableKind::Counter,
       QRegularExpression(
           R"((^|[/.])(global_step|step|epoch|save_counter|num_batches_tracked|fake_quantization_step)"
           R"(|optimizer_step|observer_enabled|fake_quant_enabled)$|(^|/)(keras_api|_?metrics)/)")},
      {VariableKind::RangeState,
       QRegularExpression(R"(/(biased|local_step)$|activation_post_process\.eps$|_quant\.eps$)")},
      {VariableKind::Range,
       QRegularExpression(
           R"(_quant(_\d+)?/(min|max)$|_(min|max)(_var)?$|[/.](min_val|max_val|zero_point|_amax)$)"
           R"(|(quant|quantizer|activation_post_process)\.scale$)")},
      {VariableKind::Statistic, QRegularExpression(R"((moving_(mean|variance)|running_(mean|var))$)")},
  };
  return kSigns;
}

}  // namespace

VariableKind kindOf(const Variable& variable) {
  // A graph may fill its weights from a key that ends like an optimizer's: that of their moving average.
  std::string_view name = variable.alias.empty() ? variable.name : variable.alias;
  if (variable.name.ends_with(kObjectKeyEnd))
    name = std::string_view(variable.name).substr(0, variable.name.size() - kObjectKeyEnd.size());
  const QString text = QString::fromUtf8(QByteArrayView(name));
  for (const Sign& sign : signs()) {
    if (sign.pattern.match(text).hasMatch()) return sign.kind;
  }
  return VariableKind::Weight;
}

}  // namespace ql
