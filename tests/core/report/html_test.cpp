#include <cmath>

#include "core/report/html/charts.h"
#include "core/report/html/section.h"
#include "tests/support/sketch.h"
#include "tests/support/support.h"
#include "tests/support/transformer.h"

namespace ql {
namespace {

bool holds(const std::string& html, const std::string& part) { return html.find(part) != std::string::npos; }

ModelPtr scaling(const std::string& name, bool quantized) {
  test::Sketch sketch;
  sketch.declare("x", DType::Float32, {1, 64}).constant("k", Tensor::scalar(0.7391F));
  sketch.node("Mul", name, {"x", "k"}, {name + "_out"});
  return quantized ? sketch.qdq(name + "_out").open() : sketch.open();
}

TEST(Html, NamesStayTextAndConstantsStayOut) {
  const std::string name = "\"><blink>{{style}}\x1b";
  Comparison comparison = *test::compareOnce({scaling(name, false), scaling(name, true)});
  comparison.findings = {{.layer = 0, .title = name, .picture = Picture{name, name, name, {}, {1, 2}}}};
  for (const Results& report :
       {Results{.command = name, .comparison = std::make_shared<Comparison>(comparison)},
        Results{.model = comparison.models.quantized}}) {
    const std::string html = toHtml(withDescriptions(report));
    EXPECT_TRUE(holds(html, "&quot;&gt;&lt;blink&gt;{{style}}\uFFFD"));
    for (const char* part : {"<blink", "\x1b", "0.7391", "://"}) EXPECT_FALSE(holds(html, part)) << part;
  }
}

TEST(Html, GivesEachFilesSha256) {
  const test::Scratch scratch;
  EXPECT_TRUE(
      holds(toHtml({.request = {.inputs = {.path = scratch.write("abc.npz", "abc")}}}),
            "ba7816bf8f01cfea414140de5dae2223b00361a396177a9cb410ff61f20015ad"));  // FIPS 180-2's example.
}

TEST(Html, HistogramsOfDifferentBinsShareOneAxis) {
  const Histogram fine{.exponent = 0, .firstBin = 0, .counts = Counts::of({5, 5})};
  const Histogram coarse{.exponent = 1, .firstBin = -1, .counts = Counts::of({10})};
  const std::string html = markupOf(HistogramChart{.histogram = &fine, .behind = &coarse});
  for (const char* part : {"\"M0 50H1V2H2V50\"", "\"M0 50V2H1V50H2V50\"", "<i>-2</i>", "<i>2</i>"})
    EXPECT_TRUE(holds(html, part)) << part << " in " << html;
}

TEST(Html, ChartsTakeSpecialValues) {
  EXPECT_EQ(markupOf(BarChart{.bars = {kUndefined, HUGE_VAL}}), "");
  EXPECT_TRUE(holds(markupOf(BarChart{.bars = {20, kUndefined, HUGE_VAL, -HUGE_VAL}}),
                    "\"M0 50V2H1V50H2V2H3V50H4V50\""));
}

TEST(Html, ALongTableSaysWhatItLeavesOut) {
  HtmlSection section;
  auto table = tableOfOwn<std::string>("Names", {"kept", "dropped"});
  table.add("name", "Name", Unit::Name, Detail::Brief, std::identity());
  section.table(table, {.mostRows = 1});
  EXPECT_TRUE(holds(section.body(), "kept") && holds(section.body(), "first 1 of 2 rows"));
  EXPECT_FALSE(holds(section.body(), "dropped"));
}

}  // namespace
}  // namespace ql
