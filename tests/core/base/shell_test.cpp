#include "core/base/shell.h"

#include <gtest/gtest.h>

namespace ql::test {
namespace {

TEST(Shell, QuotesByEachShellsOwnRules) {
  EXPECT_EQ(quoteForShell("a,b/c.onnx", Shell::Posix), "a,b/c.onnx");
  EXPECT_EQ(quoteForShell(R"(it's $x\)", Shell::Posix), R"('it'\''s $x\')");
  EXPECT_EQ(quoteForShell(R"(C:\models\a.onnx)", Shell::PowerShell), R"(C:\models\a.onnx)");
  EXPECT_EQ(quoteForShell("a,b", Shell::PowerShell), "'a,b'");
  EXPECT_EQ(quoteForShell("it's Ann’s $x", Shell::PowerShell), "'it''s Ann’’s $x'");
}

}  // namespace
}  // namespace ql::test
