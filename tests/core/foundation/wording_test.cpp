#include "core/base/text.h"
#include "tests/support/support.h"

namespace ql {
namespace {

TEST(Wording, ACountOfOneTakesTheSingular) {
  EXPECT_EQ(tr("on {} samples, about {:.0f} levels", 1, 1.2), "on 1 sample, about 1 level");
  EXPECT_EQ(tr("{} boxes are in {} classes", 1, 1), "1 box is in 1 class");
  EXPECT_EQ(tr("{} samples have {} layers", 11, 0), "11 samples have 0 layers");
  EXPECT_EQ(tr("{}: {} nodes fall back", "1 samples", 1), "1 samples: 1 node falls back");
}

TEST(Wording, FilesOfOneNameGoByTheirFolders) {
  EXPECT_EQ(nameApartFrom("/a/float.onnx", "/b/int8.onnx"), "float.onnx");
  EXPECT_EQ(nameApartFrom("/a/int8/model.onnx", "/a/float/model.onnx"), "int8/model.onnx");
  EXPECT_EQ(nameApartFrom("/int8/onnx/model.onnx", "/float/onnx/model.onnx"), "int8/…/model.onnx");
  EXPECT_EQ(nameApartFrom("/a/model.onnx", "/a/model.onnx"), "model.onnx");
}

}  // namespace
}  // namespace ql
