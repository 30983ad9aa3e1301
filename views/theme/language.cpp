#include "views/theme/language.h"

#include <QCoreApplication>
#include <QDir>
#include <QLibraryInfo>
#include <QLocale>
#include <QTranslator>

#include <clocale>

#include "core/base/text.h"

namespace ql {
namespace {

constexpr const char* kEnglish = "en";
constexpr const char* kCatalogues = ":/translations";

QString systemLanguage() {
  for (const QString& tag : QLocale::system().uiLanguages()) {
    if (const QString code = languageServing(tag); !code.isEmpty()) return code;
  }
  return kEnglish;
}

}  // namespace

QStringList languageCodes() {
  QStringList codes{kSystemLanguage, kEnglish};
  for (const QFileInfo& file : QDir(kCatalogues).entryInfoList(QDir::Files)) codes << file.baseName();
  return codes;
}

QString nativeLanguageName(const QString& code) {
  // Qt would say "American English".
  return code == kEnglish ? "English" : QLocale(code).nativeLanguageName();
}

QString languageServing(const QString& tag) {
  if (tag.toLower() == kSystemLanguage) return kSystemLanguage;
  const QLocale wanted(tag);
  for (const QString& code : languageCodes().mid(1)) {
    const QLocale offered(code);
    if (offered.language() == wanted.language() && offered.script() == wanted.script()) return code;
  }
  return {};
}

void useLanguage(const QString& code) {
  // The application object adopts the user's C locale, in which Graphviz might expect a decimal comma.
  std::setlocale(LC_NUMERIC, "C");
  const QString language = code == kSystemLanguage ? systemLanguage() : code;

  // English has no catalogue, and a translator that has loaded none answers with nothing.
  const auto catalogue = std::make_shared<QTranslator>();
  std::ignore = catalogue->load(language, kCatalogues);
  setTranslator([catalogue](const char* message) {
    const QString translated = catalogue->translate("", message);
    return translated.isEmpty() ? std::string(message) : translated.toStdString();
  });

  static QTranslator standardDialogs;
  QCoreApplication::removeTranslator(&standardDialogs);
  if (standardDialogs.load("qtbase_" + language, QLibraryInfo::path(QLibraryInfo::TranslationsPath)))
    QCoreApplication::installTranslator(&standardDialogs);
}

}  // namespace ql
