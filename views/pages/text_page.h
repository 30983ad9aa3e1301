#pragma once

#include "views/pages/page.h"

class QVBoxLayout;

namespace ql {

/// Where a language model's loss lies: in its text, along its windows, and in its blocks.
class TextPage : public Page {
 public:
  explicit TextPage(Workspace& workspace);
  static bool isAvailable(const Documents& documents);

 private:
  void refresh();

  Workspace& workspace_;
  QVBoxLayout* body_;
  std::shared_ptr<const Comparison> shown_;
};

}  // namespace ql
