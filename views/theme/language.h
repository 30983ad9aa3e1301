#pragma once

#include <QStringList>

namespace ql {

inline constexpr const char* kSystemLanguage = "system";

/// "system", "en", and one code for each compiled-in catalogue, such as "zh_CN".
QStringList languageCodes();

/// What a language calls itself, so that a user who cannot read the current one finds it.
QString nativeLanguageName(const QString& code);

/// The entry of languageCodes() that serves a tag such as "zh", "ZH-cn" or "en_GB.UTF-8". Empty if none does.
QString languageServing(const QString& tag);

/// Makes tr() and Qt's own dialogs speak an entry of languageCodes(). Numbers are written alike in all.
/// Call it once the application object exists, and before any window or worker does.
void useLanguage(const QString& code);

}  // namespace ql
