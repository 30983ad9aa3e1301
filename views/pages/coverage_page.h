#pragma once

#include <array>

#include "views/pages/page.h"

class QComboBox;
class QHBoxLayout;
class QLabel;
class QTabBar;
class QVBoxLayout;

namespace ql {

class Banner;
class PartitionGraph;
class TableView;
struct Coverage;

/// Whether a target takes the model: every blocker, the partitions, all other targets, and what is slow.
class CoveragePage : public Page {
 public:
  explicit CoveragePage(Workspace& workspace);

 private:
  enum List : std::uint8_t { kBlockers, kOperators, kTargets, kSlowdowns };

  void showEvent(QShowEvent* event) override;
  void hideEvent(QHideEvent* event) override;
  QWidget* makeVerdictCard();
  QWidget* makeListCard();
  void chooseFile();
  void showCoverage();
  void showVerdict();
  void showList();
  void explain(int index);
  void followSelection();

  Workspace& workspace_;
  QComboBox* target_;
  Banner* problem_;
  QHBoxLayout* verdict_;
  QTabBar* lists_;
  std::array<TableView*, 4> tables_;
  QVBoxLayout* advice_;
  PartitionGraph* graph_;
  std::shared_ptr<const Coverage> coverage_;
};

}  // namespace ql
