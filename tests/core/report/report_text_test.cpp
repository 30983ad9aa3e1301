#include <gtest/gtest.h>

#include "core/base/crew.h"
#include "core/request/spelling/archive.h"

namespace ql::test {
namespace {

TEST(ReportText, ReadsBackWhateverWasSealed) {
  for (const std::size_t count : {0, 3, 1200}) {
    std::vector<int> items(count);
    Json document;
    Json expected = Json::array();
    Archive(document, Archive::Way::Report)["rows"].list(items, [&](const Archive& item, int /*unused*/) {
      const Json row{
          {"name", "a \"b\"\n层"}, {"values", {1.5, nullptr, expected.size()}}, {"none", Json::object()}};
      item["row"].tell(row);
      std::vector<int> inner(expected.empty() ? count : 0);
      item["inner"].list(inner, [](const Archive& each, int /*unused*/) { each["n"].tell(7); });
      expected.push_back({{"row", row}, {"inner", Json::array_t(inner.size(), Json{{"n", 7}})}});
    });
    EXPECT_EQ(Json::parse(wholeOf(reportText(document))), (Json{{"rows", expected}}));
    EXPECT_EQ(count > 0 && document["rows"][0].is_binary(), count == 1200);
  }
}

TEST(ReportText, WritesAListThatThreadsSealedAsItWritesAPlainOne) {
  const auto itemAt = [](std::size_t index) {
    return Json{{"name", "a\nb"}, {"inner", {{"index", index}, {"values", {1.5, nullptr}}}}};
  };
  Json plain = Json::array();
  for (std::size_t index = 0; index < 200; ++index) plain.push_back(itemAt(index));
  const Crew crew(3);
  EXPECT_EQ(wholeOf(reportText({{"after", {{"rows", sealedList(plain.size(), itemAt)}}}})),
            wholeOf(reportText({{"after", {{"rows", plain}}}})));
}

TEST(ReportText, ComesInSmallPiecesThatAddUp) {
  const Json document{{"rows", Json::array_t(20'000, Json{{"name", std::string(100, 'x')}})}};
  std::string text;
  reportText(document)([&](std::string_view piece) {
    EXPECT_LT(piece.size(), 300'000);
    text += piece;
  });
  EXPECT_EQ(Json::parse(text), document);
}

}  // namespace
}  // namespace ql::test
