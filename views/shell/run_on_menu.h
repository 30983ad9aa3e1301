#pragma once

#include <QMenu>

#include "views/state/workspace.h"

namespace ql {

/// Offers the devices: the runtimes that the user's Python has, and dumps. No Python is started before it
/// opens.
class RunOnMenu : public QMenu {
 public:
  RunOnMenu(Workspace& workspace, QWidget* parent);

 private:
  void fill();
  void search();
  void addRuntime(const Runtime& runtime);
  void addDevice(QMenu* menu, const QString& text, const DeviceChoice& device);
  Path python() const;

  Workspace& workspace_;
  Path chosenPython_;
  std::optional<Path> searchedPython_;
  std::optional<std::map<std::string, std::string>> versions_;  ///< By runtime; absent during the search.
  QString problem_;
};

}  // namespace ql
