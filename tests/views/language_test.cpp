#include "views/theme/language.h"

#include <QDialogButtonBox>
#include <QJsonDocument>
#include <QJsonObject>
#include <QProcess>
#include <QPushButton>
#include <QRegularExpression>
#include <QTest>

#include <clocale>

#include "core/layout/dot.h"
#include "tests/views/driver/driver.h"

namespace ql::test {
namespace {

bool isChinese(const QString& text) { return text.contains(QRegularExpression(R"(\p{Han})")); }

struct Figures {
  QJsonObject json;
  QByteArray csv;
  std::vector<double> places;
};

Figures figuresOfExample() {
  const Driver app;
  const auto exported = [&](const QString& title, const QString& name) {
    return app.choose({"File", "Export", title}) && app.answerFileDialog(name) ? app.read(name)
                                                                               : QByteArray();
  };
  if (!app.openExample()) return {};
  // Each driver has a folder of its own, and each run takes its own time.
  QByteArray text = exported("JSON…", "report.json");
  QJsonObject json = QJsonDocument::fromJson(text.replace(app.path("").toUtf8(), "")).object();
  json.remove("seconds");
  const layout::RankedGraph fork{.members = {{0, 100.5}, {1, 33.25}, {1, 250.75}}, .ties = {{0, 1}, {0, 2}}};
  return {json, exported("CSV table…", "report.csv"), layout::placeWithDot(fork, 12.5)};
}

/// What the program says to `arguments`, on a system that speaks `locale`.
QString answerOfProgram(const QString& locale, const QString& settingsFolder, const QStringList& arguments) {
  QProcess program;
  program.setEnvironment({"LC_ALL=C.UTF-8", "LANGUAGE=" + locale, "XDG_CONFIG_HOME=" + settingsFolder});
  program.setProcessChannelMode(QProcess::MergedChannels);
  program.start(QCoreApplication::applicationDirPath() + "/quantlens", arguments);
  program.waitForFinished();
  return program.readAll();
}

class LanguageTest : public QObject {
  Q_OBJECT

 private slots:
  void cleanup() {
    std::setlocale(LC_ALL, "C.UTF-8");
    QLocale::setDefault(QLocale::system());
    useLanguage("en");
  }

  void findsTheCatalogueForATag() {
    for (const char* tag : {"zh", "zh_CN", "ZH-cn", "zh_CN.UTF-8", "zh-Hans", "zh_SG"})
      QCOMPARE(languageServing(tag), "zh_CN");
    QCOMPARE(languageServing("en_GB"), "en");
    for (const char* tag : {"zh_TW", "de", "", "../zh_CN"}) QCOMPARE(languageServing(tag), "");
  }

  void showsLabelsAndFindingsInChinese() {
    useLanguage("zh_CN");
    const Driver app;
    QVERIFY(app.openExample() && app.showPage("概览"));
    QVERIFY(app.visibleText().contains("已匹配的层"));
    const Finding& finding = app.documents().comparison()->findings.at(0);
    QVERIFY(isChinese(QString::fromStdString(finding.title)));
    QVERIFY(app.visibleText().contains(QString::fromStdString(finding.title)));
    QCOMPARE(QDialogButtonBox(QDialogButtonBox::Cancel).button(QDialogButtonBox::Cancel)->text(), "取消");
  }

  void obeysTheOptionThenTheMenuThenTheSystem() {
    const Driver app;
    const QString folder = app.path("config");
    QVERIFY(isChinese(answerOfProgram("zh_CN", folder, {"--help"})));
    QVERIFY(answerOfProgram("de_DE", folder, {"--help"}).contains("Show this help."));

    QVERIFY(app.choose({"View", "Language", "简体中文"}));
    QVERIFY(app.message().contains("next start"));
    Settings::load(app.path("settings.ini")).save(folder + "/quantlens/settings.ini");
    QVERIFY(isChinese(answerOfProgram("en_US", folder, {"--help"})));
    QVERIFY(answerOfProgram("zh_CN", folder, {"--help", "--language", "en"}).contains("Show this help."));
    QVERIFY(answerOfProgram("en_US", folder, {"--language", "xx"}).contains("system, en, zh_CN"));
  }

  void writesTheSameNumbersWithADecimalComma() {
    const Figures plain = figuresOfExample();
    QVERIFY(plain.json.contains("layers") && plain.csv.contains('.'));

    const QTemporaryDir locales;
    QCOMPARE(QProcess::execute("localedef", {"-i", "de_DE", "-f", "ISO-8859-1", locales.filePath("de_DE")}),
             0);
    qputenv("LOCPATH", locales.path().toUtf8());
    QVERIFY(std::setlocale(LC_NUMERIC, "de_DE") != nullptr);
    qunsetenv("LOCPATH");
    QCOMPARE(std::localeconv()->decimal_point, ",");
    QLocale::setDefault(QLocale(QLocale::German));

    const Figures german = figuresOfExample();
    QCOMPARE(german.json, plain.json);
    QCOMPARE(german.csv, plain.csv);
    QCOMPARE(german.places, plain.places);
  }
};

}  // namespace
}  // namespace ql::test

QTEST_MAIN(ql::test::LanguageTest)
#include "language_test.moc"
