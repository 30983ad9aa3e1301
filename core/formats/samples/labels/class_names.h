#pragma once

#include <map>

#include "core/formats/samples/labels/found_labels.h"
#include "core/formats/samples/labels/text_table.h"

namespace ql {

/// The numbers of a model's classes by their names.
class ClassNames {
 public:
  /// From the names in order, or from rows of a number and a name. A row's first word stands for it too, as
  /// in ImageNet's list.
  explicit ClassNames(const TextTable& list);

  /// Letter case, and spaces against underscores, make no difference. Nothing for a name that two share.
  std::optional<std::int64_t> find(const QString& name) const;
  std::int64_t size() const { return size_; }
  /// For showing: without a row's code and its synonyms.
  const NamesOfClasses& titles() const { return titles_; }

 private:
  std::map<QString, std::optional<std::int64_t>> numbers_;
  std::int64_t size_ = 0;
  NamesOfClasses titles_;
};

/// What is known of the model's classes.
struct ModelClasses {
  std::int64_t count = 0;  ///< 0 when the model does not show it.
  std::optional<ClassNames> names;
};

/// By the list of names, if there is one and it has them. Else numbers stand for themselves, and other names
/// count in alphabetical order, as training tools number them, which can be right only if all classes are
/// there. An empty name gives no label. Throws when the numbers cannot be told.
FoundLabels numberClasses(const QStringList& given, const ModelClasses& classes);

}  // namespace ql
