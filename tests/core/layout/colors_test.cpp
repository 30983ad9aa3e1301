#include "core/layout/colors.h"

#include <gtest/gtest.h>

#include <cmath>

namespace ql {
namespace {

constexpr Rgb kWhite = Rgb::of(0xffffff);
constexpr Rgb kBlack = Rgb::of(0);

TEST(Colors, ContrastIsThatOfWcag) {
  EXPECT_NEAR(contrastBetween(kBlack, kWhite), 21, 1e-9);
  EXPECT_NEAR(contrastBetween(kWhite, Rgb::of(0x767676)), 4.54, 0.01);
}

TEST(Colors, WorseErrorsStandOutMoreWithoutHue) {
  for (const auto& [scheme, background] : {std::pair{Scheme::Light, kWhite}, {Scheme::Dark, kBlack}}) {
    for (int decibels = 0; decibels < 50; decibels += 5) {
      EXPECT_GT(contrastBetween(errorColor(decibels, scheme), background),
                contrastBetween(errorColor(decibels + 5, scheme), background));
    }
    EXPECT_EQ(errorColor(-30, scheme), errorColor(0, scheme));
    EXPECT_EQ(errorColor(140, scheme), errorColor(50, scheme));
  }
}

TEST(Colors, SpecialValuesAreUnlikeAnyFigure) {
  for (const Scheme scheme : {Scheme::Light, Scheme::Dark}) {
    for (const double special : {kUndefined, HUGE_VAL, -HUGE_VAL}) {
      const Rgb first = errorColor(special, scheme);
      for (int decibels = 0; decibels <= 50; ++decibels) {
        const Rgb second = errorColor(decibels, scheme);
        EXPECT_GT(std::hypot(first.red - second.red, first.green - second.green, first.blue - second.blue),
                  40)
            << special << " looks like " << decibels;
      }
    }
  }
}

TEST(Colors, TextReadsOnEveryColor) {
  for (const Scheme scheme : {Scheme::Light, Scheme::Dark}) {
    for (int decibels = 0; decibels <= 50; ++decibels) {
      const Rgb color = errorColor(decibels, scheme);
      EXPECT_GE(contrastBetween(color, textColorOn(color)), 4.5);
    }
    for (int family = 0; family < kFamilyCount; ++family)
      EXPECT_GE(contrastBetween(familyColor(static_cast<Family>(family), scheme), kWhite), 4.5);
  }
}

TEST(Colors, FamiliesSpanFormats) {
  for (const char* op : {"Conv", "QLinearConv", "DEPTHWISE_CONV_2D", "Conv2D", "MatMulNBits"})
    EXPECT_EQ(familyOf(op), Family::Layer) << op;
  for (const char* op : {"QLinearGlobalAveragePool", "AVERAGE_POOL_2D", "AvgPool"})
    EXPECT_EQ(familyOf(op), Family::Pool) << op;
  EXPECT_EQ(familyOf("Frobnicate"), Family::Other);
  EXPECT_EQ(familyOf(""), Family::Other);
}

}  // namespace
}  // namespace ql
