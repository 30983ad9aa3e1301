
#include <algorithm>

#include "core/base/limits.h"
#include "core/request/spelling/spelling.h"

namespace ql {
namespace {

constexpr Words<Answers> kAnswerWords{{Answers::Kept, "kept"},
                                      {Answers::Degraded, "degraded"},
                                      {Answers::Lost, "lost"},
                                      {Answers::Unknown, "unknown"}};

void spellTask(const Archive& io, TaskResult& task) {
  spellTaskKind(io["kind"], task.kind);
  if (!io.stores()) io["output"].tell(task.outputs.front());
  io["outputs"].texts(task.outputs);
  io["outputs"].check(!task.outputs.empty());
  spellAnswers(io["answers"], task.answers);
  io["enough_samples"].flag(task.enough);
  io["reason"].text(task.reason);
  io["text"].text(task.sentence);
  io["agreement"].number(task.agreement);
  io["loss"].number(task.loss);
  for (const TaskFigure& figure : taskFigures()) {
    const bool has = io.reading() ? io[figure.key].present(false) : task.figures.contains(figure.key);
    if (has) io[figure.key].number(task.figures[figure.key]);
  }
  if (!io.stores() && !task.figures.contains("kl")) io["kl"].tell(nullptr);
}

void spellSetting(const Archive& io, SettingResult& setting) {
  io["setting"].text(setting.key);
  io["name"].text(setting.name);
  spellAnswers(io["answers"], setting.answers);
  io["agreement"].number(setting.agreement);
  io["gain_db"].number(setting.gainDb);
  io["extra_bytes"].whole(setting.extraBytes);
  io["products_widened"].number(setting.productsWidened);
}

}  // namespace

void spellTaskKind(const Archive& io, TaskKind& kind) {
  std::string name = nameOf(kind);
  io.text(name);
  io.check(taskNamed(name).has_value());
  kind = *taskNamed(name);
}

void spellAnswers(const Archive& io, Answers& answers) {
  if (io.present(true)) io.word(answers, kAnswerWords);
}

void spellJudgement(const Archive& root, Comparison& comparison, std::size_t layers) {
  std::vector<TaskResult>& tasks = comparison.judgement.tasks;
  if (!root.stores() && root["task"].present(!tasks.empty())) spellTask(root["task"], tasks.front());
  if (!root["tasks"].present(true)) return;
  root["tasks"].list(tasks, spellTask);
  const auto ofText = std::ranges::find_if(tasks, [&](const TaskResult& task) {
    return root.reading() ? task.kind == TaskKind::Tokens : task.text != nullptr;
  });
  if (ofText != tasks.end()) spellTextScores(root["text"], ofText->text);
  root["set_aside"].texts(comparison.setAside);
  root["failures"].texts(comparison.failures);
  const Archive io = root["shares"];
  Shares& shares = comparison.shares;
  io["samples"].whole(shares.samples, 0, limits::kSamples);
  io["not_rounding"].number(shares.rest);
  io["roundings"].list(shares.roundings, [&](const Archive& item, RoundingShare& rounding) {
    item["name"].text(rounding.name);
    item["subject"].text(rounding.subject);
    item["layer"].indexOrNone(rounding.layer, layers);
    item["share"].number(rounding.share);
    item["measured_among"].whole(rounding.measuredAmong, 1);
  });
  io["settings"].list(shares.settings, spellSetting);
}

}  // namespace ql
