#include <cstdlib>
#include <map>

#include "core/base/text.h"
#include "core/lowering/onnx/lower_onnx.h"
#include "core/lowering/tensorflow/lower_tensorflow.h"
#include "core/lowering/tflite/lower_tflite.h"
#include "tests/support/support.h"

namespace ql {
namespace {

constexpr std::string_view kMarker = "<!-- The rest of this page is generated from the code. -->\n";
constexpr int kOldestPromisedOpset = 7;

/// One row for each first letter, which keeps a long list easy to search by eye.
std::string section(const std::string& title, const std::vector<std::string>& operators) {
  std::map<char, std::vector<std::string>> byLetter;
  for (const std::string& name : operators) byLetter[name.at(0)].push_back(name);
  std::string text = fmt::format("\n## {}\n\n| | Operators ({}) |\n|---|---|\n", title, operators.size());
  for (const auto& [letter, names] : byLetter)
    text += fmt::format("| {} | {} |\n", letter, join(names, ", "));
  return text;
}

std::string generatedTables() {
  std::map<std::string, std::vector<std::string>> byDomain;
  for (const auto& [domain, op, firstOpset] : onnxOperators())
    byDomain[domain].push_back(firstOpset > kOldestPromisedOpset ? fmt::format("{} ({})", op, firstOpset)
                                                                 : op);
  std::string text;
  for (const auto& [domain, names] : byDomain)
    text += section(domain.empty() ? "ONNX" : "ONNX: " + domain, names);
  return text + section("TensorFlow Lite", tfLiteOperators()) + section("TensorFlow", tensorFlowOperators());
}

TEST(OperatorPage, ListsWhatTheCodeLowers) {
  const Path path = test::sourcePath("docs/manual/operators.md");
  const std::string page(readFile(path).text());
  ASSERT_NE(page.find(kMarker), std::string::npos);
  const std::string current = page.substr(0, page.find(kMarker) + kMarker.size()) + generatedTables();
  if (std::getenv("QUANTLENS_UPDATE_DOCS") != nullptr) writeFileAtomically(path, current);
  EXPECT_EQ(readFile(path).text(), current) << "Update it: QUANTLENS_UPDATE_DOCS=1 ./dev test core_lowering";
}

}  // namespace
}  // namespace ql
